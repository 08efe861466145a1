// A stand-in for the a-Shell app: node app.js LAYER PROGRAM.wasm ARGS...
//
// LAYER holds a-Shell's own worker and WASI, which run unchanged, and give a call up after 500 ms. This file plays the
// page (wasm_withWorker.js) and the app (SceneDelegate.swift): one thread that answers in order, however late.
//
// APP_KEYBOARD=1 makes stdin the keyboard. APP_LOG names a file for each command line. APP_STALL is a regular
// expression: the first call of each kind that matches it is answered after 700 ms, as when iOS pauses the app.
'use strict';
const fs = require('fs'), path = require('path'), vm = require('vm'), Module = require('module');
const { spawnSync } = require('child_process');
const { Worker, isMainThread, parentPort, workerData } = require('worker_threads');

function worker(layer) {
  const modules = {
    '@wasmer/wasmfs': { WasmFs: class { fs = { constants: { O_RDONLY: 0, O_WRONLY: 1, O_RDWR: 2 } }; } },
    'path-browserify': path,
    randomfill: require('crypto'),
  };
  const load = Module._load;
  Module._load = (name, ...rest) => modules[name] ?? load(name.replace('@wasmer/wasi/lib', path.join(layer, 'wasi')), ...rest);
  Object.assign(globalThis, {
    self: globalThis, require, importScripts() {}, Tarp: { require() {} }, onmessage: null,
    postMessage: message => parentPort.postMessage(message),
  });
  vm.runInThisContext(fs.readFileSync(path.join(layer, 'wasm_worker_wasm.js'), 'utf8'));
  parentPort.on('message', data => globalThis.onmessage({ data }));
}

const darwinErrors = { EPERM: 1, ENOENT: 2, EBADF: 9, EACCES: 13, EEXIST: 17, ENOTDIR: 20, EISDIR: 21, EINVAL: 22, ELOOP: 62, ENAMETOOLONG: 63, ENOTEMPTY: 66 };
const darwinFlags = { O_WRONLY: 1, O_RDWR: 2, O_APPEND: 8, O_CREAT: 512, O_TRUNC: 1024, O_EXCL: 2048, O_DIRECTORY: 1048576 };
const failure = code => Object.assign(new Error(code), { code });
const base64 = data => Buffer.from(data).toString('base64');

function describe(s) {
  const time = ns => `__C.timespec(tv_sec: ${ns / 1000000000n}, tv_nsec: ${ns % 1000000000n})`;
  return `stat(st_dev: ${s.dev}, st_mode: ${s.mode}, st_nlink: ${s.nlink}, st_ino: ${s.ino}, st_atimespec: ${time(s.atimeNs)}, ` +
    `st_mtimespec: ${time(s.mtimeNs)}, st_ctimespec: ${time(s.ctimeNs)}, st_size: ${s.size}, st_blocks: ${s.blocks})`;
}

const libc = {
  open: (name, flags) => fs.openSync(name, Object.entries(darwinFlags).reduce((all, [flag, bit]) => flags & bit ? all | fs.constants[flag] : all, 0), 0o644),
  close: fd => fd > 2 ? fs.closeSync(+fd) : 0,
  write: (fd, bytes, count, offset) => fs.writeSync(+fd, Buffer.from(bytes.split(',')), 0, +count, fd > 2 ? +offset : null),
  read(fd, count, offset) {
    const data = Buffer.alloc(+count);
    return base64(data.subarray(0, fs.readSync(+fd, data, 0, +count, fd > 2 ? +offset || 0 : null)));
  },
  fstat: fd => describe(fs.fstatSync(+fd, { bigint: true })),
  stat: name => describe(fs.statSync(name, { bigint: true })),
  readdir: name => base64(fs.readdirSync(name).map(entry => entry + '\n').join('')),
  mkdir: name => void fs.mkdirSync(name, { recursive: true }),
  rmdir: name => fs.rmdirSync(name),
  rename(from, to) {
    if (fs.existsSync(to)) fs.rmSync(to, { recursive: true });
    if (fs.lstatSync(to, { throwIfNoEntry: false })) throw failure('EEXIST');
    fs.renameSync(from, to);
  },
  link: (from, to) => fs.linkSync(from, to),
  symlink: (target, name) => fs.symlinkSync(target, name),
  readlink: name => fs.readlinkSync(name),
  unlink(name) {
    if (fs.lstatSync(name).isDirectory()) throw failure('EPERM');
    fs.unlinkSync(name);
  },
  fsync: fd => void fs.fstatSync(+fd),
  ftruncate: (fd, size) => fs.ftruncateSync(+fd, +size),
  utimensat: (_fd, _flags, name, as, ans, ms, mns) => fs.utimesSync(name, +as + ans / 1e9, +ms + mns / 1e9),
  // The app is no POSIX shell, so this takes only words and one >.
  system(line) {
    if (process.env.APP_LOG) fs.appendFileSync(process.env.APP_LOG, line + '\n');
    const [command, output] = line.split(' > '), [program, ...args] = command.split(' ');
    const stdout = output ? fs.openSync(output, 'w') : 1;
    const { status } = spawnSync(program, args, { stdio: ['ignore', stdout, 2] });
    if (output) fs.closeSync(stdout);
    return status ?? 127;
  },
};

const stalls = process.env.APP_STALL && new RegExp(process.env.APP_STALL), stalled = new Set();

function answer(message) {
  const [, call, ...args] = message.split('\n');
  if (stalls && !stalled.has(call) && stalls.test(message)) {
    stalled.add(call);
    fs.appendFileSync(process.env.APP_LOG, `stalled ${call}\n`);
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 700);
  }
  try {
    return String(libc[call](...args) ?? 0);
  } catch (error) {
    if (!error.code) throw error;
    const code = String(-(darwinErrors[error.code] ?? 5));
    return call === 'readdir' ? base64(code) : code;
  }
}

function page(layer, program, args) {
  const shared = new Int32Array(new SharedArrayBuffer(8196)), keyboard = process.env.APP_KEYBOARD === '1';
  let typed = '', unsent = '';
  const wake = length => {
    Atomics.store(shared, 0, length + 1);
    Atomics.notify(shared, 0);
  };
  const sendChunk = () => {
    const chunk = unsent.slice(0, 8192);
    unsent = unsent.slice(8192);
    for (let i = 0; i < chunk.length; i += 4) shared[1 + i / 4] = [0, 1, 2, 3].reduce((word, n) => word | chunk.charCodeAt(i + n) << 8 * n, 0);
    wake(chunk.length);
  };
  if (keyboard) process.stdin.setEncoding('utf8').on('data', keys => typed += keys);
  const thread = new Worker(__filename, { workerData: layer });
  thread.on('message', ([kind, value, text]) => {
    if (kind === 'commandTerminated') {
      if (text.startsWith('wasm:')) fs.writeSync(2, text + '\n');
      process.exit(value);
    } else if (kind === 'keyboard') {
      const keys = typed.slice(0, Math.min(value, 2047));
      typed = typed.slice(keys.length);
      for (let i = 0; i < keys.length; i++) shared[1 + i] = keys.charCodeAt(i);
      wake(keys.length);
    } else {
      Atomics.store(shared, 0, 0);
      if (kind === 'prompt') unsent = answer(value);
      sendChunk();
    }
  });
  thread.postMessage([fs.readFileSync(program, 'base64'), [program, ...args], process.cwd(), keyboard ? 1 : 0, { ...process.env }, shared.buffer]);
}

if (isMainThread) page(path.resolve(process.argv[2]), process.argv[3], process.argv.slice(4));
else worker(workerData);
