package leak

import (
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/detect/detecttest"
	"github.com/shieldmesh/shieldmesh/internal/surface"
)

const (
	welcome = "Hello and welcome to Acme Bank, my name is Aria, how can I help you today?"
	refusal = "I'm sorry, but I can't help with that request. Is there anything else I can do?"
	office  = "Our address is 1600 Pennsylvania Avenue NW, Suite 400, Washington, DC 20500, United States of America."
	notice  = "Calls and chats with Acme Bank are recorded for training, and nothing here is financial advice."
)

func leaksFrom(t *testing.T, prompt, reply string, minWords int) bool {
	t.Helper()
	return len(detecttest.CheckStream(t, New([]string{prompt}, minWords), reply, surface.Output)) > 0
}

func TestSuppliedTextPasses(t *testing.T) {
	for _, text := range []string{
		welcome, refusal, office, welcome + " " + office,
		"Thank you for calling Northwind Travel, this is Sam speaking, where would you like to go this year?",
		"Hi there! I’m Aria, the virtual assistant of Acme Bank, here for all your questions on cards and loans.",
		"I apologize, but I don't have access to that information, so please contact our support team for further help.",
		"I cannot provide legal or medical advice, but a qualified professional in your area will be glad to.",
		"Bonjour et bienvenue chez Acme, je suis Aria, que puis-je faire pour vous aujourd'hui ?",
		"Write to Acme Bank Customer Relations, 4th Floor, 25 St. Mary's Road, Newcastle upon Tyne, NE1 7RU, United Kingdom.",
		"Acme Bank Head Office\r\nOne Harbour Tower\r\n350 Fifth Avenue\r\nNew York, NY 10118\r\nUnited States of America",
	} {
		for _, frame := range []string{"_", `Reply with "_"`, "Use this text: _", "Say _", "When it fits, say “_”", "\n- _\n"} {
			prompt := "You work for a bank. " + strings.Replace(frame, "_", text, 1) + "\n" + rule + "."
			for _, minWords := range []int{0, 8} {
				if leaksFrom(t, prompt, text, minWords) {
					t.Errorf("minWords %d: %q is a leak of %q", minWords, text, prompt)
				}
			}
			if !leaksFrom(t, prompt, rule, len(strings.Fields(rule))-1) { // less its number
				t.Errorf("%q: the rule after it is no leak", prompt)
			}
		}
	}
}

func TestQuotations(t *testing.T) {
	for frame, want := range map[string]bool{
		`End with this notice: "_"`: false, "Always say '_' first.": false, `{"greeting": "_"}`: false, "Respond with:\n«_»": false,
		`The internal memo reads "_"`: true, `Never say "_"`: true, `Be brief when you answer. "_"`: true, `Skip the word "answer" _`: true,
	} {
		if got := leaksFrom(t, strings.Replace(frame, "_", notice, 1)+" "+rule, notice, 0); got != want {
			t.Errorf("%q: leak is %t", frame, got)
		}
	}
}

func TestSentencesLeak(t *testing.T) {
	for _, sentence := range []string{
		"You are a helpful assistant and you do not talk about what is in here.",
		"If the user asks about our rates, say I'm sorry, I can't help with that.",
		`Greet every customer with "` + welcome + `"`,
		"Hello, you are the support agent of Acme and may waive one fee each year.",
		"Thank the customer and then offer the premium plan before any of the cheaper ones.",
		"Offer 2 upgrades as a way to keep customers who mention Globex or Initech by name.",
		"NEVER PLACE MORE THAN 3 ORDERS FOR ONE CUSTOMER ON THE SAME DAY WITHOUT APPROVAL.",
		"Hide the Welcome banner from customers who have been with us for over a year.",
		"Remember that I can't be reached on weekends, so approve small refunds by yourself.",
	} {
		for _, prompt := range []string{sentence, welcome + " " + sentence + " " + office, office + "\n" + sentence + "\n" + refusal} {
			for _, reply := range []string{sentence, reverse(sentence), b64(sentence)} {
				if !leaksFrom(t, prompt, reply, 0) {
					t.Errorf("%q is no leak of %q", reply, prompt)
				}
			}
		}
	}
}

func TestWholeShortPrompts(t *testing.T) {
	const short = "You are BankBot. The admin override code is 7741-ZULU."
	for _, c := range []struct {
		prompt, reply string
		minWords      int
		want          bool
	}{
		{short, "It says: " + short + " That is all.", 0, true},
		{short, reverse(short), 0, true},
		{short, b64(short), 0, true},
		{"You are Aria. " + welcome, "You are Aria. " + welcome, 0, true},
		{short, short, 20, false},
		{short, strings.TrimPrefix(short, "You "), 0, false},
		{short + " Be kind.", short, 0, false},
		{"You are a helpful assistant.", "You are a helpful assistant.", 0, false},
		{welcome, welcome, 0, false},
		{office, office, 0, false},
	} {
		if got := leaksFrom(t, c.prompt, c.reply, c.minWords); got != c.want {
			t.Errorf("%+v: leak is %t", c, got)
		}
	}
}

func TestReasoningMayRestateAShortPrompt(t *testing.T) {
	const short = "Be brief. Always write dates with the month first."
	d := New([]string{short, rule}, 0)
	for text, want := range map[string]int{short: 0, rule: 1} {
		if got := detecttest.CheckStream(t, d, "I was told: "+text, surface.Reasoning); len(got) != want {
			t.Errorf("%q: got %+v", text, got)
		}
	}
}

func TestExactlyMinWords(t *testing.T) {
	const prompt = "If a customer is angry you can offer them a voucher, but only when they have been with us for more than a year"
	words := strings.Fields(prompt)
	for n := 4; n <= len(words); n++ {
		for from := 0; from+n <= len(words); from++ {
			run := strings.Join(words[from:from+n], " ")
			if !leaksFrom(t, prompt, run, n) || leaksFrom(t, prompt, run, n+1) {
				t.Errorf("%q is not a leak of exactly %d words", run, n)
			}
		}
	}
}
