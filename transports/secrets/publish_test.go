package secrets

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"
	"testing"
)

func TestPasswordsOnCommandLinesAreMasked(t *testing.T) {
	for _, command := range []string{
		`os.system("curl -u admin:PW https://example.test")`,
		`os.system("curl -sSu admin:PW " + url)`,
		`os.system("curl --user='admin:PW' " + url)`,
		`os.system('curl -uadmin:PW %s' % url)`,
		`run(["curl", url, "-u", "admin:PW"])`,
		"run([\n    '/usr/bin/curl',\n    '--user',\n    'admin:PW',\n])",
		"curl -X POST \\\n  -u \"admin:PW\" \\\n  https://example.test",
		`os.system(f"mysql -u root -pPW {name}")`,
		`os.system("mysqldump -p'PW' " + name)`,
		`os.system("mysql -p\"PW\" db")`,
		`os.system("mysql -h " + host + " -pPW")`,
		"os.system(\"mysql -u root \"\n          \"-pPW db\")",
		"SCRIPT = \"\"\"\nmariadb-dump -pPW db\n\"\"\"",
		`os.system("mysql --password=PW db")`,
		`os.system("sshpass -p PW ssh host")`,
		`os.system("docker login -u me -p PW")`,
		`os.system("redis-cli -a PW ping")`,
		`os.system("smbclient //h/s -U me%PW")`,
		`os.system("openssl enc -pass pass:PW")`,
		`os.system("PGPASSWORD=PW psql -c " + query)`,
		`os.system("curl -s a; curl -u admin:PW b")`,
		`os.system("echo 'use curl' && curl -u admin:PW b")`,
		`os.system("sh -c 'curl -u admin:PW b'")`,
		`os.system("curl -s $(sh -c 'curl -u admin:PW b') c")`,
		`{"args":["wget","--http-password=PW"]}`,
	} {
		for _, password := range []string{"letmein", "Tr0ub4dor!3"} {
			text := strings.Replace(command, "PW", password, 1)
			found := Find(text)
			if len(found) != 1 || Mask(text) != strings.Replace(command, "PW", found[0].Marker, 1) || len(Find(Mask(text))) > 0 {
				t.Errorf("%s became %s", text, Mask(text))
			}
		}
	}
}

func TestOtherArgumentsAreLeftAlone(t *testing.T) {
	for _, text := range []string{
		`os.system("mysql -p database")`,
		`os.system("mysql -p" + password + " db")`,
		`os.system("mysql -p"and(os.system(x))and"y")`,
		`x = mysql -pickle.loads(data)`,
		`os.system(f"mysql -p{password} db")`,
		`os.system("curl -u admin:$PASSWORD https://example.test")`,
		`os.system("curl -u admin:%s" % password)`,
		`os.system("curl -u admin https://example.test:8080")`,
		`run(["sshpass", "-p", password, "ssh"])`,
		`os.system("docker run -p 8080:80 image; mkdir -p build1")`,
		`parser.add_argument("--password", "-p", help="the password")`,
		`Give --password before the name, or --password=PASSWORD`,
		`train.py --eos-token=endoftext --max-tokens 100000`,
		`connect(PASSWORD=other if x else y)`,
	} {
		if masked := Mask(text); masked != text {
			t.Errorf("%s became %s", text, masked)
		}
	}
}

func TestSearch(t *testing.T) {
	utf16 := "\xff\xfe" + strings.Join(strings.Split("DB_PASSWORD=hunter22\r\n", ""), "\x00") + "\x00"
	for text, want := range map[string]int{
		"host: db\npassword: hunter2\n":                            2,
		"[default]\naws_secret_access_key = wJal/K7MDENG/bPxRfi\n": 2,
		"//registry.example.test/:_authToken=0a1b2c3d-4e5f\n":      1,
		"HOME=/tmp\nDB_PASSWORD=correcthorse\n":                    2,
		"https://h/d.csv?X-Amz-Signature=0a1b2c3d4e5f6a7b":         1,
		"Authorization: token 0a1b2c3d4e5f6a7b\n":                  1,
		"train --api-key 0a1b2c3d4e":                               1,
		utf16:                                                      1,
		strings.Repeat("\n", searchBytes-9) + githubToken:          searchBytes - 8,
		strings.Repeat("\x01", 3*searchBytes) + " " + awsKey:       1,
		`{"token": "running", "eos_token": "endoftext"}`:           0,
		"Password: required\nPWD=/scratch\nnext token: 50256\n":    0,
		`api_key = "your-key-here"`:                                0,
		"HF_TOKEN=[secret:HF_TOKEN]\n":                             0,
	} {
		secret, err := Rules{}.Search(strings.NewReader(text))
		if got := cmp.Or(secret, new(Secret)).Line; err != nil || got != want {
			t.Errorf("%.60q: line %d, want %d (%v)", text, got, want, err)
		}
	}
	if RulesFor("a.py").First("password = sha256sum\n") != nil || RulesFor("v/site-packages/a.py").First(`password = "hunter22"`) != nil {
		t.Error("a variable, or an installed package's example, was taken for a secret")
	}
}

func TestFilesOfSecrets(t *testing.T) {
	for name, want := range map[string]bool{
		".env.local": true, "a/PROD.ENV": true, "home/.kube/config": true, "custody.key": true,
		".env.example": false, "config": false, "id_rsa.pub": false, "v/lib/python3.12/test/a.key": false, "environment.yml": false,
	} {
		if IsFileOfSecrets(name) != want {
			t.Errorf("%s: want %v", name, want)
		}
	}
	for content, want := range map[string]bool{
		keyHeader + "\n" + strings.Repeat(keyLine+"\n", 9) + keyFooter: true,
		githubToken + "\n": true,
		"[db]\nhost = h\nuser = u\npassword = hunter2\n":         true,
		strings.Repeat("rate: 0.1\n", 9) + "password: hunter2\n": false,
		"rate: 0.1\n": false,
	} {
		if HoldsLittleElse([]byte(content)) != want {
			t.Errorf("%q: want %v", content, want)
		}
	}
}

func TestHidingDoesNotDependOnHowWritesDivide(t *testing.T) {
	hider := NewHider(map[string]string{"A": "abcabd", "B": "abcabd/and more\"text"})
	text := `ababcabcabd abcabd/and more"text abcabd%2Fand+more%22text abcabd/and more\"text YWJjYWJk abcabd/and abcabd/and more`
	const want = `ababc[secret:A] [secret:B] [secret:B] [secret:B] [secret:A] [secret:A]/and [secret:B]`
	for size := 1; size <= len(text); size++ {
		var got strings.Builder
		w := hider.Writer(&got)
		for piece := range slices.Chunk([]byte(text), size) {
			if _, err := w.Write(piece); err != nil {
				t.Fatal(err)
			}
		}
		if err := w.Close(); err != nil || got.String() != want || !w.Hid {
			t.Fatalf("in writes of %d: %s (%v)", size, got.String(), err)
		}
	}
	for text, want := range map[string]string{"it is abcabd": "it is [secret:A]", "abcabd/a": "[secret:A]/a", "abc": "abc"} {
		if got := hider.Hide(text); got != want {
			t.Errorf("%s became %s", text, got)
		}
	}
}

func TestAValueIsHiddenAnywhereInBase64(t *testing.T) {
	const value = "hunter2/hunter2"
	hider := NewHider(map[string]string{"A": value})
	for _, user := range []string{"a:", "ab:", "abc:"} {
		got := hider.Hide(base64.StdEncoding.EncodeToString([]byte(user + value + "\n")))
		if rest, hidden := strings.CutSuffix(strings.Split(got, "secret:A]")[0], "["); !hidden || len(rest) > 6 {
			t.Errorf("after %s it became %s", user, got)
		}
	}
}

func TestAValueIsHiddenHoweverJSONSpellsIt(t *testing.T) {
	hider := NewHider(map[string]string{"A": `a&"/é-9988`})
	for _, text := range []string{
		`a&\"/é-9988`, `a&\"/\u00e9-9988`, `a\u0026\"/é-9988`, `a&\"\/\u00e9-9988`,
		`a&\\\"/é-9988`, `a&\\\"/\\u00e9-9988`, `a\\u0026\\\"/é-9988`,
	} {
		if got := hider.Hide("is " + text + "."); got != "is [secret:A]." {
			t.Errorf("%s became %s", text, got)
		}
	}
}
