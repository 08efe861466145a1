#!/bin/sh
# One pod of the Job: runs the task in the repository of its index, or goes on with what an earlier pod began.
set -eu
index=$JOB_COMPLETION_INDEX
results=/batch/results/$index
work=/batch/work/$index
export XDG_STATE_HOME="$work/state" GIT_TERMINAL_PROMPT=0

# fail CODE MESSAGE leaves a result like Kerf's own. The message needs no escaping.
fail() {
	printf '{"type":"result","exit_code":%d,"error":"%s"}\n' "$1" "$2" | tee "$results/result.json" >&2
	exit "$1"
}

mkdir -p "$results" "$work"
rm -f "$results/result.json"
cp -f /job/repositories "$work/repositories"
mv -f "$work/repositories" /batch/results/
command -v git >/dev/null || fail 2 "the image has no git; build it on a BASE that does"
git config --global safe.directory '*' # a shared volume may give files another owner

if [ ! -d "$work/clone" ]; then
	rm -rf "$work/partial"
	git clone --quiet --depth 1 -- "$(sed -n "$((index + 1))p" /job/repositories)" "$work/partial/repository" ||
		fail 1 "git clone failed; the log of the pod says why"
	# The patch is made with a copy that the model's commits and settings do not reach.
	cp -R "$work/partial/repository/.git" "$work/partial/base.git"
	mv "$work/partial" "$work/clone"
fi
cd "$work/clone/repository"

. /job/flags.sh
task=/job/task
if [ "$(kerf sessions --json)" != "[]" ]; then
	task=/dev/null
	set -- --continue "$@"
fi
kerf -p --json "$@" <"$task" >"$work/events.jsonl" &
kerf=$!
# Only this shell gets the pod's signal, which also ends its wait early.
trap 'kill "$kerf" 2>/dev/null || true' TERM
while :; do
	wait "$kerf" && code=0 || code=$?
	kill -0 "$kerf" 2>/dev/null || break
done

rm -f ../base.git/index.lock
{ git --git-dir=../base.git add --all && git --git-dir=../base.git diff --cached --binary >"$work/change.patch"; } ||
	fail 1 "git could not make the patch; the log of the pod says why"
mv "$work/change.patch" "$results/"
kerf export >"$results/transcript.md" 2>/dev/null || rm "$results/transcript.md"
tail -n 1 "$work/events.jsonl" | grep '^{"type":"result"' >"$work/result.json" ||
	fail "$((code > 3 ? code : 1))" "Kerf ended with no result; it may have run out of memory"
mv "$work/result.json" "$results/"
cat "$results/result.json"
exit "$code"
