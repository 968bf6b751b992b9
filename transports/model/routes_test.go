package model

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

var weightsA, weightsB = "sha256:" + strings.Repeat("a", 64), "sha256:" + strings.Repeat("b", 64)

// echoing starts a server that answers with its name and the request.
func echoing(t *testing.T, name string) string {
	t.Helper()
	settings, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%s got %s", name, body)
	})
	return settings.URL
}

func TestEachCallGoesToTheModelThatItNames(t *testing.T) {
	t.Setenv("KEY_OF_B", testKey)
	config := saved(t, "models.toml", fmt.Sprintf(`model = [
  { name = "big", url = %[1]q, weights = %[3]q },
  { name = "small", model = "org/small:7b", url = %[2]q, weights = %[4]q, key_env = "KEY_OF_B" },
  { name = "twin-1", model = "twin", url = %[1]q }, { name = "twin-2", model = "twin", url = %[2]q },
  { name = "far", url = "https://models.invalid" },
]`, echoing(t, "A"), echoing(t, "B"), weightsA, weightsB))
	other := echoing(t, "C")
	for _, test := range []struct {
		settings          Settings
		asked, saw, carry string
	}{
		{Settings{Config: config}, `{"model":"big"}`, `A got {"model":"big"}`, weightsA},
		{Settings{Config: config}, `{"x":{"model":"small"}, "mod\u0065l" : "small" }`, `B got {"x":{"model":"small"}, "mod\u0065l" : "org/small:7b" }`, weightsB},
		{Settings{Config: config}, `{"model":"org/small:7b"}`, "B got", weightsB},
		{Settings{Config: config}, `{"model":"big","prompt":"` + testKey + `"}`, mask, weightsA},
		{Settings{Config: config}, `{"model":"twin-2"}`, `B got {"model":"twin"}`, Unpinned},
		{Settings{Config: config}, `{"model":"twin"}`, "both twin-1 and twin-2", ""},
		{Settings{Config: config}, `{"model":"far"}`, "--allow-remote", ""},
		{Settings{Config: config}, `{"model":"typo"}`, "declares only big, small", ""},
		{Settings{Config: config, Model: "big"}, `{"model":"small"}`, "B got", weightsB},
		{Settings{Config: config, URL: other}, `{"model":"else"}`, "C got", Unpinned},
		{Settings{Model: "big", URL: other, Weights: weightsA}, `{"model":"big"}`, "C got", weightsA},
		{Settings{Model: "big", URL: other, Weights: weightsA}, `{"model":"small"}`, "C got", Unpinned},
		{Settings{URL: other, Weights: weightsA}, `{"model":"any"}`, "C got", weightsA},
	} {
		test.settings.MinMemoryMiB = new(int64(0))
		live := runOn(t, recorderOf(t, &test.settings))
		saw, call := live.post(chatPath, test.asked), live.calls()[0]
		if !strings.Contains(saw, test.saw) || call.Weights != test.carry || call.Unserved() != (test.carry == "") || strings.Contains(string(call.Request), testKey) {
			t.Errorf("%s: saw %s, with the weights %q", test.asked, saw, call.Weights)
		}
	}
	live := runOn(t, recorderOf(t, &Settings{URL: other, Weights: weightsA}))
	live.post(chatPath, `{"model":"one"}`)
	if saw := live.post(chatPath, `{"model":"two"}`); !strings.Contains(saw, "--model-weights is one model's") {
		t.Errorf("two models share one digest: %s", saw)
	}
	response, err := runOn(t, recorderOf(t, &Settings{Config: config})).begin(http.MethodGet, "/v1/models", "")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if list, _ := io.ReadAll(response.Body); !strings.Contains(string(list), `"id":"twin-2"`) {
		t.Errorf("the list is %s", list)
	}
}

func TestAnotherModelUnderTheSameNameIsRefused(t *testing.T) {
	serving := func(entry, answersAs string) *Recorder {
		settings, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodGet {
				fmt.Fprintf(w, `{"data":[{"id":"other"},%s]}`, entry)
			} else {
				fmt.Fprintf(w, `{"model":%q}`, answersAs)
			}
		})
		return recorderOf(t, settings)
	}
	const ollama, vllm = `{"id":"m:latest","owned_by":"library","created":%d}`, `{"id":"m","owned_by":"vllm","created":%d,"root":%q}`
	for _, test := range []struct{ then, now, answersAs, refusal string }{
		{fmt.Sprintf(ollama, 1), fmt.Sprintf(ollama, 1), "m-1", ""},
		{fmt.Sprintf(ollama, 1), fmt.Sprintf(ollama, 2), "m-1", "another model than the server now lists"},
		{fmt.Sprintf(vllm, 1, "step-100"), fmt.Sprintf(vllm, 2, "step-100"), "m-1", ""},
		{fmt.Sprintf(vllm, 1, "step-100"), fmt.Sprintf(vllm, 1, "step-200"), "m-1", "another model than the server now lists"},
		{`{"id":"m"}`, `{"id":"m"}`, "m-2", `answered by "m-1", and the server now answers as "m-2"`},
	} {
		first, history := runOn(t, serving(test.then, "m-1")), History{}
		first.post(chatPath, `{"model":"m"}`)
		history.Add("t1", &first.calls()[0])
		recorder, refusal := serving(test.now, test.answersAs), ""
		if err := recorder.Follow(t.Context(), history); err != nil {
			refusal = err.Error()
		} else {
			second := runOn(t, recorder)
			second.post(chatPath, `{"model":"m"}`)
			refusal = second.calls()[0].Detail
		}
		if !strings.Contains(refusal, test.refusal) || (refusal == "") != (test.refusal == "") {
			t.Errorf("%s, then %s: %q", test.then, test.now, refusal)
		}
	}
}

func TestBudgetsHoldForCallsMadeAtOnce(t *testing.T) {
	const counted, streamed = `{"usage":{"prompt_tokens":10,"completion_tokens":90}}`, "data: {\"choices\":[{\"delta\":{\"content\":\"abc\"}}]}\n\n"
	for _, test := range []struct {
		budget Budget
		reply  string
		sent   int64
	}{
		{Budget{MaxCalls: 7}, counted, 7},
		{Budget{MaxTokens: 450}, counted, 5},
		{Budget{MaxTokens: 450}, strings.Repeat(streamed, 92), 5}, // and 8 for the request
		{Budget{}, counted, 20},
	} {
		var sent, refused atomic.Int64
		settings, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost {
				sent.Add(1)
				fmt.Fprint(w, test.reply)
			}
		})
		recorder := recorderOf(t, settings)
		recorder.Meter = NewMeter(test.budget)
		var cases sync.WaitGroup
		for i := range 20 {
			live := runOn(t, recorder)
			cases.Go(func() {
				if strings.Contains(live.post(chatPath, fmt.Sprintf(`{"max_tokens":100,"i":%2d}`, i)), "custody_budget") {
					refused.Add(1)
				}
			})
		}
		if cases.Wait(); sent.Load() != test.sent || refused.Load() != 20-test.sent {
			t.Errorf("%+v: %d were sent and %d refused", test.budget, sent.Load(), refused.Load())
		}
	}
}

func TestEveryAPIIsRoutedByItsModel(t *testing.T) {
	config := saved(t, "models.toml", fmt.Sprintf(`model = [{ name = "a", url = %q }, { name = "b", url = %q }]`, echoing(t, "A"), echoing(t, "B")))
	live := runOn(t, recorderOf(t, &Settings{Config: config, MinMemoryMiB: new(int64(0))}))
	for _, path := range []string{"chat/completions", "completions", "embeddings", "responses", "messages"} {
		for _, body := range []string{`{"model":"b"}`, `{"model":"b","stream":true}`} {
			if saw := live.post("/v1/"+path, body); !strings.HasPrefix(saw, "200 B got "+body) {
				t.Errorf("%s: %s", path, saw)
			}
		}
	}
}

func TestANameThatNowStandsForAnotherModelAdoptsNothing(t *testing.T) {
	url := echoing(t, "A")
	declaring := func(model string) *Recorder {
		config := saved(t, "models.toml", fmt.Sprintf(`model = [{ name = "judge", model = %q, url = %q }]`, model, url))
		return recorderOf(t, &Settings{Config: config, MinMemoryMiB: new(int64(0))})
	}
	for _, test := range [][2]string{{"small", "small"}, {"judge", "judge"}, {"small", "large"}, {"judge", "large"}, {"small", "judge"}} {
		first, history := runOn(t, declaring(test[0])), History{}
		first.post(chatPath, `{"model":"judge"}`)
		history.Add("t1", &first.calls()[0])
		if err := declaring(test[1]).Follow(t.Context(), history); (err == nil) != (test[0] == test[1]) {
			t.Errorf("%s, then %s: %v", test[0], test[1], err)
		}
	}
}
