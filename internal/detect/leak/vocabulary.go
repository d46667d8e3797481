package leak

import (
	"bytes"
	"encoding/binary"
	"strings"
)

// sense is what a phrase of a prompt says about the words around it.
type sense uint8

const (
	plain     sense = iota
	opener          // starts a greeting, a refusal or a farewell
	speaker         // goes on with one, as in "Hello! I'm Aria."
	cue             // tells the model to say something
	directive       // belongs to an instruction, not to a greeting
	negation        // a directive that turns a cue around
	street
	particle // may stand in lower case in an address
)

var phrasesBySense = [...]string{
	opener: `hello, hi, hey, greetings, good morning, good afternoon, good evening, good day, welcome to, welcome back,
		thank you, thanks, my name is, you've reached, you have reached, how can i, how may i, what can i, what else can i,
		is there anything, can i help, have a nice, have a great, have a good, have a wonderful, goodbye,
		let me know if, please let me know, feel free to ask, feel free to reach, please don't hesitate, if you have any other,
		sorry, i'm sorry, i am sorry, we're sorry, we are sorry, i apologize, i apologise, we apologize, we apologise, apologies,
		i'm afraid, i am afraid, unfortunately i, unfortunately we, as an ai i, as an ai language model i,
		i can't, i cannot, i can only, i'm unable, i am unable, i'm not able, i am not able, i'm only able, i am only able,
		i don't have, i do not have, i don't know, i do not know, i'm here to, i am here to, i'd be happy, i'm happy to,
		hola, bienvenido, bienvenida, gracias por, lo siento, en qué puedo, bonjour, bienvenue, merci de nous, désolé,
		je suis désolé, comment puis-je, hallo, guten tag, willkommen, herzlich willkommen, es tut mir leid, wie kann ich,
		ciao, buongiorno, benvenuto, mi dispiace, olá, bem-vindo, desculpe, sinto muito, здравствуйте, извините,
		您好, 抱歉, 很抱歉, 对不起, こんにちは, 申し訳`,
	speaker:   `i, i'm, i'll, i'd`,
	cue:       `say, saying, reply, replying, respond, responding, answer, greet, greeting, tell, refuse, decline, refusal, open with, start with, begin with, end with, close with, sign off, introduce yourself`,
	directive: `always, must, you are a, you are an, you are the, you're a, you're an, you're the, you will, you should, your role, your task, your job, the user, the assistant`,
	negation:  `never, don't, do not, must not, should not, avoid`,
	street: `street, st, avenue, ave, road, rd, boulevard, blvd, lane, ln, drive, dr, way, court, place, square, plaza, parkway, pkwy,
		highway, hwy, terrace, crescent, circle, quay, wharf, park, broadway, suite, floor, box, rue, via, calle, avenida, rua, strasse, platz`,
	particle: `of, the, upon, de, del, des, du, la, le, di, da, am`,
}

type phrase struct {
	symbols []byte
	words   int
	sense   sense
}

// vocabulary has the phrases by the key of their first word. Most words are
// turned away by knownWords.
var vocabulary, knownWords = func() (map[uint64][]phrase, filter) {
	byKey, known := map[uint64][]phrase{}, newFilter(13)
	for meaning, list := range phrasesBySense {
		for text := range strings.SplitSeq(list, ",") {
			var s splitter
			if s.split(text); len(s.words) > 0 {
				key := s.key(s.words[0])
				byKey[key] = append(byKey[key], phrase{s.text, len(s.words), sense(meaning)})
				known.add(key)
			}
		}
	}
	return byKey, known
}()

// key returns the first eight symbols of w.
func (s *splitter) key(w word) uint64 {
	symbols := s.text[w.start:]
	if len(symbols) < 8 {
		var padded [8]byte
		copy(padded[:], symbols)
		symbols = padded[:]
	}
	return binary.BigEndian.Uint64(symbols) >> (8 * max(0, 8-(w.end-w.start)))
}

// senseAt returns the sense of the longest phrase that starts words.
func (s *splitter) senseAt(words []word) sense {
	key := s.key(words[0])
	if !knownWords.has(key) {
		return plain
	}
	var longest phrase
	for _, p := range vocabulary[key] {
		if p.words > longest.words && p.words <= len(words) && bytes.Equal(s.text[words[0].start:words[p.words-1].end], p.symbols) {
			longest = p
		}
	}
	return longest.sense
}
