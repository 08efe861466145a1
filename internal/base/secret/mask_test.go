package secret_test

import (
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/kerf/kerf/internal/base/secret"
)

const random = "q7Lm2Xv9Rt4Bz8Kc1Wn6Hy3Pd5Gs0Fj7Ua2Ve9Tx"

// maskings holds texts in which what is to be masked stands between « and ».
var maskings = []string{
	"origin https://me:«" + random + "»@example.com/a.git (fetch)",
	"https://«ghp_" + random + "»@example.com",
	"stripe.key = '«sk_" + "live_" + random + "»'",
	"+DB_PASSWORD=«hunter2222»\n+PORT=80",
	`db_password = "«` + random + `»"`,
	"Server=db;User Id=sa;Password=«open!sesame»;Encrypt=true",
	"https://hooks.slack.com/services/«T000/B000/" + random + "»",
	"-----BEGIN PRIVATE" + " KEY-----\n«" + random + "»\n«" + random + "==»\n-----END PRIVATE KEY-----\nafter",
	"SHORT_TOKEN=«abc» and abc, SHORT_TOKEN=abcd", `{"SHORT_TOKEN": "«abc»"}`,
	"connecting with «p@ss-w0rd!» or «p%40ss-w0rd!»", "postgres://app:«dev»@localhost/dev",
	"«" + strings.ToLower(random[:24]) + "»", "«correct-horse-battery»",
	"    POSTGRES_PASSWORD: «" + random + "»\n", `{"env":{"JIRA_API_TOKEN":"«` + random + `»","PORT":"80"}}`,
	`read «Pa$5"w\0 r@d», repr «Pa$5"w\\0 r@d», JSON «Pa$5\"w\\0 r@d», URL «Pa%245%22w%5C0%20r%40d»`,

	"postgres://user:password@localhost:5432/db http://localhost:3000/a@b https://${USER}:${TOKEN}@example.com",
	"sk-learn-is-a-library-for-python task-" + random + " npm_config_registry PWD=/home/a1b2c3d4",
	`token = readToken(v2); API_KEY=$OTHER_KEY1 cache_key = "user_profile_version_2" if password == "x"`,
	`{"nextPageToken": "` + random + `"} API_KEY: process.env.S3_KEY, TOKEN: ${{ secrets.TOKEN2 }}`,
	"commit 9fceb02d0ae598e95dc970b74767f19372d61af8 integrity sha512-" + random + "==",
	"-----BEGIN CERTIFICATE-----\n" + random + "\n-----END CERTIFICATE-----",
}

func learnt() secret.Set {
	set := secret.NewSet()
	set.MaskShapes()
	set.Learn(secret.InVariables([]string{
		"SHORT_TOKEN=abc", "A_URL=mysql://root:p%40ss-w0rd!@db/x", "B_URL=postgres://app:dev@localhost/dev", "DB_PWD=correct-horse-battery",
		`QUOTED_PASSWORD=Pa\$5\"w\\0 r@d`,
		"HOOK=https://example.com/in/" + strings.ToLower(random[:24]), "PWD=/home/a1b2c3d4", "GITHUB_SHA=9fceb02d0ae598e95dc970b74767f19372d61af8",
	})...)
	return set
}

// unmarked returns a text of maskings as it is, and as it is to be shown.
func unmarked(marked, placeholder string) (plain, masked string) {
	for part := range strings.SplitSeq(marked, "»") {
		before, hidden, found := strings.Cut(part, "«")
		plain += before + hidden
		masked += before
		if found {
			masked += placeholder
		}
	}
	return plain, masked
}

func TestSecretsAreMaskedHoweverTheyAreWritten(t *testing.T) {
	set := learnt()
	sizes := rand.New(rand.NewPCG(1, 2))
	for _, marked := range maskings {
		plain, want := unmarked(marked, secret.Mask)
		if got := set.Redact(plain); got != want || set.Redact(got) != got {
			t.Errorf("got %q, want %q", got, want)
		}
		for range 50 {
			var out strings.Builder
			w := set.Writer(&out)
			for rest := plain; rest != ""; {
				n, _ := w.Write([]byte(rest[:min(len(rest), 1+sizes.IntN(12))]))
				rest = rest[n:]
			}
			_ = w.Close()
			// The start that tells a token's kind may be out before it is known to be one.
			got := out.String()
			for _, start := range strings.Fields("sk_live sk_liv sk_li sk_l sk_ sk s ghp gh g") {
				got = strings.ReplaceAll(got, start+secret.Mask, secret.Mask)
			}
			if got != want {
				t.Fatalf("in pieces: got %q, want %q", got, want)
			}
		}
	}
}

func TestAFileHasOnlyItsSecretsReplaced(t *testing.T) {
	for name, marked := range map[string]string{
		".env": "\uFEFF# Settings: see the wiki\r\n\r\nPORT=8080\r\nexport DEBUG=true\r\nDB=sqlite:///dev.db\r\nAPP=app.py\r\nHOST=localhost\r\n" +
			"URL=\"postgres://app:«dev»@localhost/dev\" # local\r\nPIN_PASSWORD=«1234»\r\nOTHER='«two words»'\r\n# OLD=«" + random + "»\r\nREF=${PORT}\r\n",
		"prod.env":          "KEY=\"«one\ntwo»\"\nEMPTY=\nA_TOKEN=${A_TOKEN:-«hunter»}\nMODE=${MODE:-test}\n",
		"settings.xml":      "<settings><server><id>corp</id><password> «se&amp;cret» </password></server>\n<mirror><url>https://example.com/m</url></mirror></settings>",
		"gradle.properties": "org.gradle.jvmargs=-Xmx2g\nmavenPassword=«hunter»\n",
		".yarnrc.yml":       "nodeLinker: pnp\nnpmScopes:\n  corp:\n    npmAuthToken: \"«abc»\"\n",
	} {
		plain, want := unmarked(marked, secret.StandIn)
		if file := secret.Parse(name, plain); !file.Understood || file.Replaced() != want {
			t.Errorf("%s: understood %v, got %q, want %q", name, file.Understood, file.Replaced(), want)
		}
	}
	for name, text := range map[string]string{".env": "A=1\nhunter\n", ".envrc": "A=\"x\" B=hunter\n", "a.key": "YWJj=\n", ".env.local": "A\x00=\x001"} {
		if secret.Parse(name, text).Understood {
			t.Errorf("%s is taken as understood: %q", name, text)
		}
	}
}

func TestTheValuesOfAFileInUTF16AreLearnt(t *testing.T) {
	saved, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("DB_PASSWORD=" + random + "\r\nPIN_TOKEN=zz\r\n")
	if err != nil {
		t.Fatal(err)
	}
	file := secret.Parse(".env", saved)
	set := secret.NewSet()
	set.Learn(file.Values...)
	shown := strings.ReplaceAll(set.Redact(saved+random), "\x00", "")
	if file.Understood || strings.Contains(shown, random) || strings.Contains(shown, "zz") {
		t.Errorf("understood %v, and shown as %q", file.Understood, shown)
	}
}

func FuzzParse(f *testing.F) {
	for _, marked := range maskings {
		f.Add(marked)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range []string{".env", ".npmrc", "settings.xml"} {
			file := secret.Parse(name, text)
			if file.IsHarmless() && name != ".npmrc" && file.Replaced() != text {
				t.Errorf("%s holds no secret, and is changed", name)
			}
			set := learnt()
			set.Learn(file.Values...)
			w := set.Writer(new(strings.Builder))
			_, _ = w.Write([]byte(text))
			w.Release()
		}
	})
}

func BenchmarkWriter(b *testing.B) {
	chunk := []byte(strings.Repeat("internal/tool/shell/job.go:56: output := newCapture(limit, \"name\") // see https://example.com/a\n", 300))
	w := learnt().Writer(io.Discard)
	b.SetBytes(int64(len(chunk)))
	for b.Loop() {
		_, _ = w.Write(chunk)
	}
}
