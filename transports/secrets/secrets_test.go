package secrets

import (
	"strings"
	"testing"
)

// The fake values are assembled here so that no scanner takes this file for a leak.
var (
	githubToken = "gh" + "p_" + strings.Repeat("a1B2", 9)
	awsKey      = "AK" + "IA" + strings.Repeat("Q7", 8)
	openAIKey   = "sk" + "-proj-" + strings.Repeat("x9Y", 10)
	keyLine     = strings.Repeat("MIIEv+/9", 8)
	keyHeader   = "-----BEGIN RSA " + "PRIVATE KEY-----"
	keyFooter   = "-----END RSA PRIVATE KEY-----"
)

var leaks = []struct {
	text, value string
	line        int
}{
	{"import os\r\nTOKEN = '" + githubToken + "'\r\n", githubToken, 2},
	{"# was " + awsKey, awsKey, 1},
	{`{"log": "sent\n` + openAIKey + `"}`, openAIKey, 1},
	{`KEY = """` + keyHeader + "\n" + keyLine + "\n" + keyLine + "\nZq8=\n" + keyFooter + `"""`, "MIIEv", 2},
	{keyHeader + "\n" + keyLine + "\nZq8=\n" + keyFooter, "Zq8", 2},
	{`{"k": "` + keyHeader + `\n` + keyLine + `\n` + keyLine + `\n` + keyFooter + `"}`, "MIIEv", 1},
	{`DSN = "postgres://app:tr0ub4dor@db/app"`, "tr0ub4dor", 1},
	{`git+https://0a1b2c3d4e5f6a7b8c9d0e1f@example.com/app.git`, "0a1b2c", 1},
	{`DB_PASSWORD: str = "correct-horse"`, "correct-horse", 1},
	{`app.config["SECRET_KEY"] = 'j8#kd(2!x'`, "j8#kd", 1},
	{`app.secret_key = "super-secret-key"`, "super-secret-key", 1},
	{keyHeader + "\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,0A\n\n" + keyLine, "MIIEv", 5},
	{`connect(user="a", password="hunter22")`, "hunter22", 1},
	{`{"apiKey": "9f8e7d6c5b"}`, "9f8e7d6c5b", 1},
	{`os.environ.get("API_TOKEN", "9f8e7d6c5b")`, "9f8e7d6c5b", 1},
	{`if password == "letmein1":`, "letmein1", 1},
	{"A=1\nexport DB_PASSWORD=s3cr3t!x\n", "s3cr3t", 2},
	{`{token:"9f8e7d6c5b"}`, "9f8e7d6c5b", 1},
	{`{api_token:"letmein"}`, "letmein", 1},
	{`DB_PASS = "hunter22"`, "hunter22", 1},
	{`PASSWORD_PROD = """hunter22"""`, "hunter22", 1},
	{`API_KEY: Final[str] = "hunter22"`, "hunter22", 1},
	{`secret: SecretStr = SecretStr("hunter22")`, "hunter22", 1},
	{"TOKEN = (\n    'hunter22'\n)", "hunter22", 2},
	{`os.environ.setdefault("DB_PASSWORD", "hunter22")`, "hunter22", 1},
	{`config("PASSWORD", default="hunter22")`, "hunter22", 1},
	{`{"Authorization": "Bearer 9f8e7d6c5b9f8e7d6c5b"}`, "9f8e7d6c5b", 1},
	{`get(url, auth=("admin", "hunter22"))`, "hunter22", 1},
	{`connect("host=db password=hunter22 dbname=app")`, "hunter22", 1},
	{`get("https://example.com/v1?api_key=hunter22&page=1")`, "hunter22", 1},
	{`body = "token=hunter22&page=1"`, "hunter22", 1},
	{`AWS_SECRET_ACCESS_KEY = "` + strings.Repeat("/x9Y", 10) + `"`, "x9Y", 1},
	{`SECRET_KEY = "` + strings.Repeat("(7%s#", 10) + `"`, "7%s#", 1},
}

func TestSecretsAreMaskedInPlace(t *testing.T) {
	for _, leak := range leaks {
		found, masked := Find(leak.text), Mask(leak.text)
		if len(found) != 1 || found[0].Line != leak.line {
			t.Errorf("%q: found %+v, want one secret on line %d", leak.text, found, leak.line)
			continue
		}
		if strings.Contains(masked, leak.value) || !strings.Contains(masked, found[0].Marker) || len(Find(masked)) > 0 {
			t.Errorf("%q was masked as %q", leak.text, masked)
		}
		for _, syntax := range []string{"\n", `"`, `'`, `\n`} {
			if strings.Count(masked, syntax) != strings.Count(leak.text, syntax) {
				t.Errorf("masking changed the count of %q: %q", syntax, masked)
			}
		}
	}
}

func TestCodeIsLeftAlone(t *testing.T) {
	for _, text := range []string{
		`password = request.form["password"]`,
		`query = "password="+request.args["p"]`,
		`sql = "... AND password='" + password + "'"`,
		`sql = f"... AND password='{password}'"`,
		`TOKEN = "${GITHUB_TOKEN}"`,
		`RESET_TOKEN = "reset_token"`,
		`fields = ("password", "surname")`,
		`token_type = "bearer"`,
		`[/"/,{token:"string.quote",next:"@pop"}]`,
		`first_pass = "normalise"`,
		`sql = """... password="""+password_of_user_1+""" ..."""`,
		`sql = "... password="+aPasswordThatTheFormOfUser1HasSent+" ..."`,
		`connect(host=host1, password=password1 )`,
		`url = f"/login?token={token1234}&next=/"`,
		`{"Authorization": "Bearer " + access_token_of_user_1}`,
		`get(url, auth=(user, password))`,
		"PASSWORD=other_name\n",
		`class="sk-fading-circle-spinner-large"`,
		`risk-assessment-2024-final-version-3`,
		`f"postgres://{user}:{password}@db"`,
		`if pem.startswith("` + keyHeader + `"): os.system(command)`,
	} {
		if masked := Mask(text); masked != text {
			t.Errorf("%q became %q", text, masked)
		}
	}
}

func TestAPasswordIsMaskedInOtherFiles(t *testing.T) {
	masker := NewMasker([][]Secret{Find(`password = "Tr0ub4dor&3x"`), Find(`secret = "urllib3.request"`)})
	got := masker.Mask("urllib3.request(url)  # log in with Tr0ub4dor&3x", nil)
	if !strings.HasPrefix(got, "urllib3.request(url)  # log in with "+markerPrefix) {
		t.Errorf("got %q", got)
	}
}

func FuzzMask(f *testing.F) {
	for _, leak := range leaks {
		f.Add(leak.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if masked := Mask(text); strings.Count(masked, "\n") != strings.Count(text, "\n") {
			t.Errorf("lines moved in %q", masked)
		}
	})
}
