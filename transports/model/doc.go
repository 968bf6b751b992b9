// Package model is the way out to language models. It sends opaque bytes to a
// model that the operator declared, and returns what came back, raw.
//
//	client, err := settings.Open(ctx)    // Settings are the operator's flags
//	choice := client.Choice()            // for the plan: no URL, path or key
//	reply := client.Send(ctx, body)      // body and its reading belong to oracle/chat
//	client, err = settings.Reopen(ctx, choice) // on resume: the stored choice is checked again
//
// A URL, a command, a file and a key come from the operator's flags and
// configuration only. Whatever else names a model is a token: it is checked
// against a grammar and looked up among the declarations. Nothing leaves the
// machine unless the operator allows it, and no key is in anything returned.
//
// For another program's calls, a Session answers from a Record of earlier ones,
// and passes the others to a Recorder, which knows each model's endpoint.
//
// The package judges nothing and writes to no trial.
package model
