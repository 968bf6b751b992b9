package chat

import "cmp"

// Version2 reads more kinds of reply than Version, and suits each request to its model.
const Version2 = "chat/v2"

const (
	// plainTokens and an audit's default context together fit a window of 8,192 tokens.
	plainTokens = 2048
	// thinkingTokens leaves room for hidden reasoning, which counts against the limit.
	thinkingTokens = 16_384
	// localTemperature lets samples differ. Hosted models keep their own, since several refuse any other.
	localTemperature = "0.3"
)

// V2 returns the request under Version2, which chooses a MaxTokens or Temperature that is not set.
func (r Request) V2(paid bool) Request {
	r.v2, r.choseTokens = true, r.MaxTokens == 0
	if r.Protocol != OpenAI || paid {
		r.MaxTokens = cmp.Or(r.MaxTokens, thinkingTokens)
		return r
	}
	r.choseTemperature = r.Temperature == ""
	r.MaxTokens, r.Temperature = cmp.Or(r.MaxTokens, plainTokens), cmp.Or(r.Temperature, localTemperature)
	return r
}

// Again returns the request to make after this answer, if another could do better.
// It changes only what V2 chose, since a local gateway may stand for any hosted model.
func (r Request) Again(got Answer) (next Request, worthwhile bool) {
	if got.refusesTemperature && r.choseTemperature {
		r.Temperature, r.choseTemperature = "", false
		return r, true
	}
	if got.Failure != Truncated || r.wasTruncated {
		return r, false
	}
	r.wasTruncated = true
	switch {
	case r.choseTokens && got.Text == "": // it was still thinking
		r.MaxTokens = max(2*r.MaxTokens, thinkingTokens)
	case r.choseTokens:
		r.MaxTokens *= 2
	}
	return r, true
}
