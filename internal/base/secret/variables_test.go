package secret

import (
	"strings"
	"testing"
)

func TestIsVariable(t *testing.T) {
	for want, names := range map[bool]string{
		true: "GITHUB_TOKEN GH_TOKEN NPM_TOKEN HF_TOKEN AWS_SECRET_ACCESS_KEY AWS_ACCESS_KEY_ID AWS_SESSION_TOKEN STRIPE_API_KEY PGPASSWORD " +
			"DB_PASSWORD AZURE_CLIENT_SECRET SECRET_KEY_BASE npm_config__authToken CARGO_REGISTRIES_X_TOKEN TF_TOKEN_example_com GITHUB_PAT COMPOSER_AUTH",
		false: "PATH PWD OLDPWD HOME TOKENIZERS_PARALLELISM MAX_TOKENS SSH_AUTH_SOCK XAUTHORITY GIT_AUTHOR_NAME GPG_KEY GIT_CONFIG_KEY_0 " +
			"PASSWORD_STORE_DIR VAULT_TOKEN_FILE SSH_ASKPASS KEYMAP _",
	} {
		for name := range strings.FieldsSeq(names) {
			if IsVariable(name) != want {
				t.Errorf("%s: want %v", name, want)
			}
		}
	}
}
