//go:build linux

package sandbox

import (
	"strings"
	"testing"
)

func TestTheHintIsOnlyForWhatTheSandboxRefused(t *testing.T) {
	each(t, []mode{inNamespaces, inLandlock}, func(f *fixture) {
		f.write("script", "true\n")
		f.write("errors.txt", "EROFS: read-only file system\nDevice or resource busy\nopen x: permission denied\n")
		f.equal(f.explain(f.ok("cat errors.txt"), false), "")
		f.equal(f.explain(f.blocked("./script"), true), "")
		f.equal(f.explain(f.blocked("cat ./.missing /tmp/missing-$$"), true), "")
		for output := range strings.Lines(`FileNotFoundError: [Errno 2] No such file or directory: '/tmp/no/data.csv'
			curl: (7) Failed to connect to 127.0.0.1 port 0 after 0 ms: Couldn't connect to server
			npm ERR! Could not resolve dependency: peer a@1
			FAIL: want "permission denied", got EACCES
			AssertionError: connection refused`) {
			f.equal(f.explain(output, true), "")
		}
		f.explained(f.blocked("mkdir ~/new"))
		f.contains(f.explain("Error: getaddrinfo EAI_AGAIN example.com", true), "$HTTPS_PROXY")
	})
}
