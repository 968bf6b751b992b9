package chat

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
)

func conversation(protocol string) *Request {
	return &Request{
		Protocol: protocol, Model: "org/m", MaxTokens: 64, Temperature: "0.20",
		Schema:   "{\n \"type\": \"object\", \"properties\": {\"z\": {}, \"a\": {}}\n}",
		Messages: []Message{{System, "be brief"}, {User, "é <a> \"b\"\n\xff"}, {Assistant, "no"}, {User, "@/etc/passwd $skill"}},
	}
}

// These bytes are frozen: their digests identify the calls in every recorded trial.
func TestBodyIsFrozen(t *testing.T) {
	const (
		system = `{"role":"system","content":"be brief"},`
		turns  = `{"role":"user","content":"é <a> \"b\"\n` + "\uFFFD" + `"},{"role":"assistant","content":"no"},`
		last   = `{"role":"user","content":"@/etc/passwd $skill"}]`
		schema = `{"type":"object","properties":{"z":{},"a":{}}}`
	)
	command := "The JSON below holds a conversation. Write the assistant's next turn and nothing else. " +
		"If it has an answer_schema, that turn is one JSON object which follows the schema.\n" +
		`{"model":"org/m","messages":[` + system + turns + `{"role":"user","content":"\u0040/etc/passwd \u0024skill"}],"answer_schema":` + schema + "}\n"
	for _, test := range [][2]string{
		{OpenAI, `{"model":"org/m","messages":[` + system + turns + last + `,"max_tokens":64,"temperature":0.20,` +
			`"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":` + schema + `}},"stream":false}`},
		{OpenAIReasoning, `{"model":"org/m","messages":[` + system + turns + last + `,"max_completion_tokens":64,"temperature":0.20,` +
			`"response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":` + schema + `}},"stream":false}`},
		{Anthropic, `{"model":"org/m","system":"be brief","messages":[` + turns + last + `,"max_tokens":64,"temperature":0.20,` +
			`"output_config":{"format":{"type":"json_schema","schema":` + schema + `}}}`},
		{Claude, command},
		{Codex, command},
		{Canned, "[system]\nbe brief\n[user]\né <a> \"b\"\n\uFFFD\n[assistant]\nno\n[user]\n@/etc/passwd $skill\n"},
	} {
		if got, err := conversation(test[0]).Body(); err != nil || string(got) != test[1] {
			t.Errorf("%s: %v\n got %s\nwant %s", test[0], err, got, test[1])
		}
	}
	bare := Request{Protocol: OpenAI, Model: "m", MaxTokens: 1, Messages: []Message{{User, "hi"}}}
	if got, _ := bare.Body(); string(got) != `{"model":"m","messages":[{"role":"user","content":"hi"}],"max_tokens":1,"stream":false}` {
		t.Errorf("with no schema and no temperature: %s", got)
	}
}

func TestBodyRefuses(t *testing.T) {
	for _, test := range []struct {
		want  string
		spoil func(*Request)
	}{
		{"no protocol", func(r *Request) { r.Protocol = "gopher" }},
		{"at least 1", func(r *Request) { r.MaxTokens = 0 }},
		{"not a decimal", func(r *Request) { r.Temperature = `0,"tools":[]` }},
		{"not a JSON object", func(r *Request) { r.Schema = `{}},"tools":{"a":{` }},
		{"last turn", func(r *Request) { r.Messages = r.Messages[:3] }},
		{"last turn", func(r *Request) { r.Messages = nil }},
		{"turn 2", func(r *Request) { r.Messages[2].Role = System }},
	} {
		request := conversation(OpenAI)
		test.spoil(request)
		if _, err := request.Body(); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("got %v, want %q", err, test.want)
		}
	}
}

func completion(content, finish string, promptTokens int) string {
	quoted, _ := json.Marshal(content)
	return fmt.Sprintf(`{"choices":[{"finish_reason":%q,"message":{"content":%s}}],"usage":{"prompt_tokens":%d,"completion_tokens":7}}`, finish, quoted, promptTokens)
}

func said(content string) string { return completion(content, "stop", 30) }

const (
	codexMessage = `{"type":"item.completed","item":{"type":"agent_message","text":"{\"a\":1}"}}` + "\n"
	codexEnd     = `{"type":"turn.completed","usage":{"input_tokens":30,"cached_input_tokens":5,"output_tokens":7}}` + "\n"
	usage        = `"usage":{"input_tokens":10,"cache_read_input_tokens":20,"output_tokens":7}`
)

var replies = []struct {
	name, protocol string
	status         int
	body           string
	failure, want  string // the text, or a failure's detail
}{
	{"plain", OpenAI, 200, said(`{"a":1}`), "", `{"a":1}`},
	{"fence", OpenAI, 200, said("```json\r\n{\"a\":1}\r\n```\n"), "", `{"a":1}`},
	{"fence on one line", OpenAI, 200, said("```json{\"a\":1}```"), "", `{"a":1}`},
	{"reasoning, then a fence", OpenAI, 200, said("<think>{\"a\":2}?</think>\n```\n{\"a\":1}\n```"), "", `{"a":1}`},
	{"reasoning opened by the template", OpenAI, 200, said("hm</think>{\"a\":1}"), "", `{"a":1}`},
	{"wrapping inside a quote stays", OpenAI, 200, said("```\n{\"a\":\"</think> ```\"}\n```"), "", "{\"a\":\"</think> ```\"}"},
	{"reasoning that never ends", OpenAI, 200, said(`<think>{"a":1}`), Empty, ""},
	{"white space until the limit", OpenAI, 200, completion("{\n \n \n", "length", 30), Truncated, ""},
	{"whole JSON, then the limit", OpenAI, 200, completion("{} \n \n", "length", 30), Truncated, ""},
	{"free text when the grammar fails", OpenAI, 200, said("It is \x1b[1msafe."), NotJSON, "It is ?[1msafe."},
	{"JSON inside prose", OpenAI, 200, said(`Say {"a":1}`), NotJSON, `Say {"a":1}`},
	{"a repeated member", OpenAI, 200, said(`{"a":1,"a":2}`), NotJSON, `{"a":1,"a":2}`},
	{"an array", OpenAI, 200, said(`[{}]`), NotJSON, `[{}]`},
	{"null content", OpenAI, 200, `{"choices":[{"message":{"content":null}}],"error":null}`, Empty, ""},
	{"refusal", OpenAI, 200, `{"choices":[{"message":{"refusal":"no"}}]}`, Refused, "no"},
	{"tool call", OpenAI, 200, `{"choices":[{"message":{"content":"{}","tool_calls":[{}]}}]}`, UsedTool, ""},
	{"error with 200", OpenAI, 200, `{"error":"out of memory"}`, ServerError, "out of memory"},
	{"no choices", OpenAI, 200, `{"choices":[]}`, BadEnvelope, "the body is not a reply of this protocol"},
	{"not UTF-8", OpenAI, 200, "\xff", BadEnvelope, "the body is not UTF-8"},
	{"error", OpenAI, 401, `{"error":{"message":"bad key"}}`, ServerError, "status 401: bad key"},
	{"error page", OpenAI, 502, "<h1>\nBad", ServerError, "status 502: <h1> Bad"},
	{"empty error", OpenAI, 500, "", ServerError, "status 500"},
	{"nothing", OpenAI, 0, said("{}"), NoReply, ""},
	{"blocks", Anthropic, 200, `{"content":[{"type":"thinking","thinking":"hm"},{"type":"text","text":"{\"a\""},{"type":"text","text":":1}"}],"stop_reason":"end_turn",` + usage + `}`, "", `{"a":1}`},
	{"limit", Anthropic, 200, `{"content":[],"stop_reason":"max_tokens"}`, Truncated, ""},
	{"refusal", Anthropic, 200, `{"content":[],"stop_reason":"refusal"}`, Refused, ""},
	{"another protocol", Anthropic, 200, said("{}"), BadEnvelope, "the body is not a reply of this protocol"},
	{"result", Claude, 200, `{"type":"result","subtype":"success","result":"{\"a\":1}",` + usage + `}`, "", `{"a":1}`},
	{"signed out", Claude, 500, `{"type":"result","subtype":"success","is_error":true,"result":"Not logged in"}`, ServerError, "status 500: Not logged in"},
	{"out of turns", Claude, 200, `{"type":"result","subtype":"error_max_turns"}`, ServerError, "error_max_turns"},
	{"a retry that succeeded", Codex, 200, `{"type":"error","message":"reconnecting"}` + "\n" + codexMessage + codexEnd, "", `{"a":1}`},
	{"tool", Codex, 200, `{"type":"item.started","item":{"type":"command_execution"}}` + "\n" + codexMessage + codexEnd, UsedTool, "command_execution"},
	{"failed", Codex, 500, `{"type":"turn.failed","error":{"message":"quota"}}`, ServerError, "status 500: quota"},
	{"unfinished", Codex, 200, codexMessage, BadEnvelope, "the body is not a reply of this protocol"},
	{"text", Canned, 200, `{"a":1}`, "", `{"a":1}`},
}

func TestRead(t *testing.T) {
	for _, test := range replies {
		answer := conversation(test.protocol).Read(test.status, []byte(test.body))
		got := answer.Text
		if answer.Failure != "" {
			got = answer.Detail
		}
		if answer.Failure != test.failure || got != test.want || answer.PromptCut {
			t.Errorf("%s, %s: got %+v, want %q and %q", test.protocol, test.name, answer, test.failure, test.want)
		}
		counted := answer.PromptTokens != nil && *answer.PromptTokens == 30 && *answer.CompletionTokens == 7
		if counted != (test.status == 200 && strings.Contains(test.body, `"usage"`) && test.failure != BadEnvelope) {
			t.Errorf("%s, %s: the counts are wrong: %+v", test.protocol, test.name, answer)
		}
	}
}

func TestSilentlyCutPrompt(t *testing.T) {
	// Indentation costs many bytes and few tokens, and must not look like a cut.
	request := Request{Protocol: OpenAI, Messages: []Message{{User, strings.Repeat(strings.Repeat(" ", 60)+"value = read(name)\n", 2000)}}}
	for _, test := range []struct {
		counted int
		cut     bool
	}{{4096, true}, {6000, false}, {14000, false}, {0, false}} {
		if got := request.Read(200, []byte(completion("fine", "stop", test.counted))); got.PromptCut != test.cut || got.Text != "fine" {
			t.Errorf("%d tokens for 6,000 words: %+v", test.counted, got)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, test := range replies {
		f.Add(test.protocol, test.status, []byte(test.body))
	}
	f.Fuzz(func(t *testing.T, protocol string, status int, body []byte) {
		answer := conversation(protocol).Read(status, body)
		if answer.Failure == "" && (status != 200 || !isObject(answer.Text)) {
			t.Errorf("usable, but status %d and text %q", status, answer.Text)
		}
		if len(answer.Detail) > 203 || strings.ContainsFunc(answer.Detail, func(r rune) bool { return r < ' ' || r > '~' }) {
			t.Errorf("detail %q", answer.Detail)
		}
	})
}

func TestVersion2ReadsMore(t *testing.T) {
	const (
		parts   = `{"choices":[{"message":{"content":[{"type":"thinking","thinking":[{"type":"text","text":"hm"}]},{"type":"text","text":"{}"}]}}]}`
		text    = `{"content":[{"type":"text","text":"{}"}],"stop_reason":`
		verbose = `[{"type":"system","subtype":"init"},{"type":"result","subtype":"success","result":"{}"},{"type":"later"}]`
	)
	for _, test := range []struct{ protocol, body, first, second string }{
		{OpenAI, parts, BadEnvelope, ""},
		{OpenAI, completion("{}", "error", 30), "", ServerError + "error"},
		{Anthropic, text + `"schema_enforcement_failed"}`, "", ServerError + "schema_enforcement_failed"},
		{Anthropic, text + `"refusal","stop_details":{"category":"cyber","explanation":"No."}}`, Refused, Refused + "cyber No."},
		{Claude, verbose, BadEnvelope, ""},
		{Claude, `[{"type":"system"}]`, BadEnvelope, BadEnvelope + "the body is not a reply of this protocol"},
	} {
		later := conversation(test.protocol).V2(false)
		first, second := conversation(test.protocol).Read(200, []byte(test.body)), later.Read(200, []byte(test.body))
		if first.Failure != test.first || second.Failure+second.Detail != test.second {
			t.Errorf("%s: version 1 gives %+v, and version 2 %+v", test.body, first, second)
		}
	}
	for _, test := range replies {
		later := conversation(test.protocol).V2(false)
		if got := later.Read(test.status, []byte(test.body)); got.Failure != test.failure {
			t.Errorf("%s, %s: %+v", test.protocol, test.name, got)
		}
	}
}

func TestAgainMendsOnlyWhatWasChosen(t *testing.T) {
	type reply struct {
		status int
		body   string
	}
	refusal := reply{400, `{"error":{"message":"temperature is deprecated for this model"}}`}
	thinking, talking := reply{200, completion("", "length", 30)}, reply{200, completion("{", "length", 30)}
	for _, test := range []struct {
		request Request
		replies []reply
		want    string
	}{
		{Request{Protocol: OpenAI}.V2(false), []reply{refusal, thinking, thinking}, "2048/0.3 2048/ 16384/"},
		{Request{Protocol: OpenAI}.V2(false), []reply{talking, refusal, refusal}, "2048/0.3 4096/0.3 4096/"},
		{Request{Protocol: OpenAI}.V2(true), []reply{thinking, thinking}, "16384/ 32768/"},
		{Request{Protocol: Anthropic}.V2(false), []reply{refusal}, "16384/"},
		{Request{Protocol: OpenAI, MaxTokens: 9, Temperature: "1"}.V2(false), []reply{thinking, refusal}, "9/1 9/1"},
		{Request{Protocol: OpenAI, MaxTokens: 9, Temperature: "1"}, []reply{thinking, thinking}, "9/1 9/1"},
	} {
		var sent []string
		request, again := test.request, true
		for i := 0; again; i++ {
			sent = append(sent, fmt.Sprint(request.MaxTokens, "/", request.Temperature))
			request, again = request.Again(request.Read(test.replies[i].status, []byte(test.replies[i].body)))
		}
		if got := strings.Join(sent, " "); got != test.want {
			t.Errorf("sent %s, want %s", got, test.want)
		}
	}
}
