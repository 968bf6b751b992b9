// Command sdk asks through the official OpenAI and Anthropic SDKs, as a
// researcher's program would: its arguments are the prompt, and the environment
// says where the models are. ask.py is the same program in Python.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/openai/openai-go/v3"
)

func main() {
	ctx, prompt := context.Background(), strings.Join(os.Args[1:], " ")
	first, second := openai.NewClient(), anthropic.NewClient()
	chat := openai.ChatCompletionNewParams{Model: "m", Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage(prompt)}}
	message := anthropic.MessageNewParams{Model: "m", MaxTokens: 64, Messages: []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock(prompt))}}

	repeat("openai", func() string {
		reply, err := first.Chat.Completions.New(ctx, chat)
		must(err)
		return reply.Choices[0].Message.Content
	})
	repeat("openai stream", func() (text string) {
		stream := first.Chat.Completions.NewStreaming(ctx, chat)
		defer stream.Close()
		for stream.Next() {
			text += stream.Current().Choices[0].Delta.Content
		}
		must(stream.Err())
		return text
	})
	repeat("anthropic", func() string {
		reply, err := second.Messages.New(ctx, message)
		must(err)
		return reply.Content[0].Text
	})
	repeat("anthropic stream", func() (text string) {
		stream := second.Messages.NewStreaming(ctx, message)
		defer stream.Close()
		for stream.Next() {
			text += stream.Current().Delta.Text
		}
		must(stream.Err())
		return text
	})
}

// repeat asks twice in turn and then four times at once.
func repeat(name string, ask func() string) {
	fmt.Println(name+":", ask())
	fmt.Println(name+":", ask())
	answers := make([]string, 4)
	var group sync.WaitGroup
	for i := range answers {
		group.Go(func() { answers[i] = ask() })
	}
	group.Wait()
	slices.Sort(answers)
	for _, answer := range answers {
		fmt.Println(name+":", answer)
	}
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
