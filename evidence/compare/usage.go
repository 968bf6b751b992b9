package compare

import "fmt"

// Usage is what one side asked of one model.
type Usage struct {
	Part  string `json:"part"`
	Name  string `json:"name"`
	Model string `json:"model"`
	// Calls counts them all, Failed those with no whole answer, and Uncounted the answers whose server gave no count of tokens.
	Calls     int `json:"calls"`
	Failed    int `json:"failed"`
	Uncounted int `json:"uncounted"`
	// The tokens are nil if no reply has a count. They include the answers that were adopted or replayed.
	InputTokens  *float64 `json:"input_tokens"`
	OutputTokens *float64 `json:"output_tokens"`
}

const usageSQL = `select %s as part, %s as side, coalesce(c.model, '') as model, count(*) as calls,
  sum(c.status is not 200 or c.problem != '') as failed, sum(c.status is 200 and c.problem = '' and c.input_tokens is null) as uncounted,
  sum(c.input_tokens) as input_tokens, sum(c.output_tokens) as output_tokens
from calls c join runs using (evidence, role, case_name, repetition) where c.path not like '/v1/models%%'
group by 1, 2, 3 order by min(runs._rowid_), 3`

func (c *comparer) addUsage() error {
	if !c.callsModels || !c.opts.readsLogs() {
		return nil
	}
	rows, err := c.state("calls and tokens", fmt.Sprintf(usageSQL, joined(c.parts), c.side))
	for _, r := range rows {
		c.Usage = append(c.Usage, Usage{
			Part: r.text("part"), Name: r.text("side"), Model: r.text("model"),
			Calls: r.count("calls"), Failed: r.count("failed"), Uncounted: r.count("uncounted"),
			InputTokens: r.number("input_tokens"), OutputTokens: r.number("output_tokens"),
		})
	}
	return err
}
