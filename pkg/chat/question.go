package chat

// A Question asks a person whether an action may run.
type Question struct {
	Action  string // what is asked, in a few words: "edit main.go", "run this outside the sandbox"
	Command string // the whole command, if it is one
	Diff    string // the whole change, if it is one
	Risk    Risk
	Reason  string
	Caveat  string // what undo would not cover
	Rule    string // what Always would allow from now on; "" if it is not on offer
}

// An Answer is a person's reply to a Question.
type Answer struct {
	Yes    bool
	Always bool   // with Yes: allow the question's Rule for the rest of the session
	Reason string // without Yes: for the model
}
