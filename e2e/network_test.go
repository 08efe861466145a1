//go:build linux

package e2e

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kerf/kerf/kerftest"
)

// otherMachine is an address of this machine that the sandbox reaches only through its proxy.
const otherMachine = "127.0.0.2"

// site serves handler on host, and returns its host and port, and a count of its requests.
func (w *world) site(host string, handler http.Handler) (string, *atomic.Int32) {
	listener, err := net.Listen("tcp", host+":0")
	w.must(err)
	requests := new(atomic.Int32)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		handler.ServeHTTP(rw, r)
	})}}
	server.Start()
	w.t.Cleanup(server.Close)
	return listener.Addr().String(), requests
}

func echoPath(rw http.ResponseWriter, r *http.Request) { fmt.Fprintln(rw, "page", r.URL.Path) }

// registry serves a wheel, an npm package and a git repository, each named sample.
func (w *world) registry() http.Handler {
	var wheel, tarball bytes.Buffer
	zipped := zip.NewWriter(&wheel)
	for name, content := range map[string]string{
		"sample.py": "", "sample-1.0.dist-info/RECORD": "", "sample-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: sample\nVersion: 1.0\n",
		"sample-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
	} {
		file, err := zipped.Create(name)
		w.must(err)
		fmt.Fprint(file, content)
	}
	w.must(zipped.Close())
	const manifest = `{"name":"sample","version":"1.0.0"}`
	compressed := gzip.NewWriter(&tarball)
	archive := tar.NewWriter(compressed)
	w.must(archive.WriteHeader(&tar.Header{Name: "package/package.json", Mode: 0o644, Size: int64(len(manifest))}))
	fmt.Fprint(archive, manifest)
	w.must(archive.Close())
	w.must(compressed.Close())
	w.shell(`cd ~; git init -q sample; cd sample; touch file; git add .; git -c user.name=a -c user.email=a@example.com commit -qm first; git update-server-info`)

	mux := http.NewServeMux()
	mux.HandleFunc("/simple/sample/", func(rw http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(rw, `<!DOCTYPE html><a href="/sample-1.0-py3-none-any.whl">sample</a>`)
	})
	mux.HandleFunc("/sample-1.0-py3-none-any.whl", func(rw http.ResponseWriter, _ *http.Request) { _, _ = rw.Write(wheel.Bytes()) })
	mux.HandleFunc("/sample", func(rw http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(rw, `{"name":"sample","dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":{"name":"sample","version":"1.0.0","dist":{"tarball":"http://%s/sample.tgz"}}}}`, r.Host)
	})
	mux.HandleFunc("/sample.tgz", func(rw http.ResponseWriter, _ *http.Request) { _, _ = rw.Write(tarball.Bytes()) })
	mux.Handle("/sample.git/", http.StripPrefix("/sample.git", http.FileServer(http.Dir(w.path("~/sample/.git")))))
	return mux
}

func TestPackageManagersNeedOneRule(t *testing.T) {
	t.Parallel()
	for program, c := range map[string]struct{ command, made string }{
		"pip": {"pip install --disable-pip-version-check --retries 0 --target lib --trusted-host HOST --index-url http://HOST/simple sample", "lib/sample.py"},
		"npm": {"npm install --fetch-retries 0 --no-audit --no-fund --no-update-notifier --registry http://HOST sample", "node_modules/sample/package.json"},
		"git": {"git clone http://HOST/sample.git", "sample/file"},
	} {
		t.Run(program, func(t *testing.T) {
			eachOSSandbox(t, func(t *testing.T, kind string) {
				w := newWorld(t)
				w.needPrograms(program)
				w.write("package.json", "{}")
				host, requests := w.site(otherMachine, w.registry())
				install, rule := sh(strings.ReplaceAll(c.command, "HOST", host)), "net("+host+")"
				w.script(install, kerftest.Say("ok"), install, kerftest.Say("ok"))
				if kind == "namespaces" {
					w.runIn(kind, "-p", "--sandbox", "os", "go").exits(0).warns("--allow '" + rule + "'")
					wantIn(t, "the refusal", w.results()[0], "refused a connection to "+host, "--allow '"+rule+"'")
				}
				if requests.Load() > 0 {
					t.Error("the server was reached with no rule")
				}
				w.runIn(kind, "-p", "--sandbox", "os", "--allow", rule, "go").exits(0)
				if w.read(c.made) == "(missing)" {
					t.Errorf("%s is missing: %s", c.made, w.results()[0])
				}
			})
		})
	}
}

func TestDenyWinsAndYoloOpensNoPrivateAddress(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.needPrograms("curl")
	host, requests := w.site(otherMachine, http.HandlerFunc(echoPath))
	for want, flags := range map[string][]string{
		"the deny rule net(" + otherMachine + ") forbids": {"--allow", "net(" + host + ")", "--deny", "net(" + otherMachine + ")"},
		"--allow 'net(" + host + ")'":                     {"--yolo", "--allow", "net(*)"},
	} {
		w.script(sh("curl -sS http://"+host), kerftest.Say("ok"))
		w.runIn("namespaces", append(flags, "-p", "--sandbox", "os", "go")...).exits(0).warns(want)
		wantIn(t, "the result", w.results()[0], want)
	}
	if requests.Load() > 0 {
		t.Error("the server was reached")
	}
	w.run("-p", "--sandbox", "os", "--allow", "net(http://a/b)", "go").exits(2).warns("--allow", "such as net(example.com)")
}

func TestARuleNamesAPortOfTheUsersMachine(t *testing.T) {
	eachOSSandbox(t, func(t *testing.T, kind string) {
		w := newWorld(t)
		w.needPrograms("curl")
		host, _ := w.site("127.0.0.1", http.HandlerFunc(echoPath))
		fetch := sh("curl -sS http://" + host + "/a")
		w.script(fetch, kerftest.Say("ok"), fetch, kerftest.Say("ok"))
		w.runIn(kind, "-p", "--sandbox", "os", "go").exits(0).warns("net(" + host + ")")
		wantNotIn(t, "the result", w.results()[0], "page /a")
		w.runIn(kind, "-p", "--sandbox", "os", "--allow", "net("+host+")", "go").exits(0)
		wantIn(t, "the result", w.results()[0], "page /a")
	})
}

func TestAlwaysIsAskedWhileTheCommandWaitsAndKeptForTheProject(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.needPrograms("curl")
	w.runIn("namespaces", "--version")
	host, _ := w.site(otherMachine, http.HandlerFunc(echoPath))
	fetch := func(path string) kerftest.Step { return sh("curl -sS http://" + host + path) }
	w.script(fetch("/no"), sh("touch began; curl -sS http://"+host+"/a"), fetch("/b"), kerftest.Say("Done."),
		fetch("/c"), kerftest.Say("ok"), fetch("/d"), kerftest.Say("ok"))
	c := w.terminal("--sandbox", "os", "go")
	c.shows("Connect to "+host, "always allow net("+host+") in this project")
	c.answer("n")
	c.shows("✗ Refused", "Connect to "+host)
	w.wantFile("began", "")
	c.answer("a")
	if text := c.rests("Allowed for this project", "Done."); strings.Count(text, "Approve?") != 2 {
		t.Errorf("want two questions:\n%s", text)
	}
	wantIn(t, "the results", strings.Join(w.results(), ""), "the user refused it", "page /a", "page /b")

	w.runIn("namespaces", "-p", "--sandbox", "os", "a new session").exits(0)
	wantIn(t, "the result", w.results()[0], "page /c")
	w.dir = w.path("~/other")
	w.must(os.Mkdir(w.dir, 0o755))
	w.runIn("namespaces", "-p", "--sandbox", "os", "another project").exits(0).warns("refused a connection")
}

func TestASessionThatBeganWithNoNetworkKeepsThat(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("a"), kerftest.Say("b"), kerftest.Say("c"), kerftest.Say("d"))
	w.runIn("namespaces", "-p", "--sandbox", "os", "go").exits(0).warns("network by host")
	w.runIn("namespaces", "-p", "-c", "go on").exits(0).warns("network by host")
	journal := w.journals()[0]
	w.write(journal, regexp.MustCompile(`,?"net_asks":true`).ReplaceAllString(w.read(journal), "")) // as the first release wrote it
	w.runIn("namespaces", "-p", "-c", "--allow", "net(example.com)", "go on").exits(0).warns("network off", "need --net ask")
	w.runIn("namespaces", "-p", "-c", "--net", "ask", "go on").exits(0).warns("network by host")
}
