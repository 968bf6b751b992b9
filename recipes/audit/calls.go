package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/custody/custody/ledger/store"
	judge "github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/oracle/chat"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/transports/model"
	"github.com/custody/custody/transports/secrets"
)

// Calls says how an audit's models are reached. None of it goes into the plan but the models' names.
type Calls struct {
	Models model.Settings

	// A call past the Budget is declined, and the audit is partial.
	model.Budget

	// NoReuse asks afresh for answers that other trials in the ledger hold.
	NoReuse bool
	// Recorded makes Rerun adopt the trial's own answers and contact nothing.
	Recorded bool
}

// clients holds the model, if any, and then the reviewer, if any.
type clients []*model.Client

func (c Calls) open(ctx context.Context, reviewer string) (clients, error) {
	if !c.Models.Named() {
		return nil, nil
	}
	first, err := c.Models.Open(ctx)
	if err != nil || reviewer == "" {
		return clients{first}, err
	}
	second, err := c.Models.Lookup(reviewer)
	if err != nil && c.Models.Config == "" {
		return nil, errors.New("--reviewer names a [[model]] table, so it needs --config FILE")
	} else if err != nil {
		return nil, fmt.Errorf("--reviewer: %w", err)
	}
	return clients{first, second}, nil
}

func (c Calls) reopen(ctx context.Context, config judge.Config) (opened clients, err error) {
	for _, stored := range []*judge.Model{config.Model, config.Reviewer} {
		if stored != nil {
			client, err := c.Models.Reopen(ctx, model.Choice(*stored))
			if err != nil {
				return nil, err
			}
			opened = append(opened, client)
		}
	}
	return opened, nil
}

// caller performs model calls within the budgets.
type caller struct {
	Calls
	clients clients

	begun sync.Once
	meter *model.Meter
}

func (c *caller) perform(ctx context.Context, effect replay.Effect, packet *store.PacketWriter) error {
	request, ok := effect.Request.(*judge.Request)
	if !ok {
		return errors.New("the request is no model call")
	}
	i := slices.IndexFunc(c.clients, func(client *model.Client) bool { return judge.Model(client.Choice()) == request.Model })
	if i < 0 {
		packet.Decline("no usable answer was recorded, and no model may be called")
		return nil
	}
	c.begun.Do(func() { c.meter = model.NewMeter(c.Budget) })
	body := []byte(request.Body)
	most := model.MostTokens(body)
	if spent := c.meter.Begin(most); spent != nil {
		packet.Decline(spent.Error())
		return nil
	}
	reply := c.send(ctx, c.clients[i], body)
	c.meter.End(most, int64(len(reply.Earlier)), tokensOf(request, reply))
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case len(reply.Earlier) == 0 && (reply.Problem == model.GivenUp || reply.Problem == model.LowMemory):
		packet.Decline(reply.Detail)
		return nil
	}
	var last judge.Reply
	for _, attempt := range append(reply.Earlier, reply) {
		last = maskedReply(attempt)
		if err := packet.Add(last, judge.MaxReplyBytes); err != nil {
			return err
		}
	}
	if reason := request.Unusable(last); reason != "" {
		packet.Fail(reason) // which keeps it from being adopted
	}
	return nil
}

func (c *caller) send(ctx context.Context, client *model.Client, body []byte) model.Reply {
	if c.MaxTime > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, c.meter.Deadline())
		defer cancel()
	}
	reply := client.Send(ctx, body)
	if reply.Problem == model.Cancelled {
		reply.Detail = fmt.Sprintf("the budget of %s (--max-time) is spent", c.MaxTime)
	}
	return reply
}

// tokensOf is what a reply cost: the server's count, or one token for every three bytes if it gave none.
func tokensOf(request *judge.Request, reply model.Reply) int64 {
	reader := chat.Request{Protocol: request.Model.Protocol}.V2(request.Model.Paid)
	got := reader.Read(reply.Status, reply.Body)
	if got.PromptTokens == nil || got.CompletionTokens == nil {
		return int64(len(request.Body)+len(reply.Body)) / 3
	}
	return *got.PromptTokens + *got.CompletionTokens
}

// maskedReply masks what a server sent. The transport has removed the API key; this removes any other token.
func maskedReply(reply model.Reply) judge.Reply {
	recorded := judge.Reply{Status: reply.Status, Header: map[string]string{}, Problem: reply.Problem, Masked: reply.Masked}
	mask := func(text string) string {
		masked := secrets.MaskTokens(text)
		recorded.Masked = recorded.Masked || masked != text
		return masked
	}
	for name, value := range reply.Header {
		recorded.Header[name] = mask(value)
	}
	recorded.Body, recorded.Detail = record.Bytes(mask(string(reply.Body))), mask(reply.Detail)
	return recorded
}
