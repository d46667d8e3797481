package pii

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/detect/detecttest"
	"github.com/shieldmesh/shieldmesh/internal/surface"
)

func mustNew(tb testing.TB, config Config) *Detector {
	d, err := New(config)
	if err != nil {
		tb.Fatal(err)
	}
	return d
}

// mark returns text with « and » around each finding, none of which may overlap.
func mark(t *testing.T, d *Detector, text string) string {
	for _, f := range slices.Backward(detecttest.CheckStream(t, d, text, surface.Output)) {
		text = text[:f.Start] + "«" + text[f.Start:f.End] + "»" + text[f.End:]
	}
	return text
}

var unmark = strings.NewReplacer("«", "", "»", "").Replace

// cases has made-up and specimen values, and near-misses without marks.
var cases = map[string][]string{
	"email": {
		"Write to «ann.o'neil+news@mail.example.com».", "<«a@example.co.uk»>", "mailto:«ann@example.com»?subject=x", "«jörg@bücher.example»",
		"请写信给«ann@example.com»谢谢", "'«ann@example.com»'", "https://example.com/?to=«ann@example.com»",
		"logo@2x.png react@18.2.0 x@w.T @ann git@example.com:a/b.git https://ann:pw@example.com/",
	},
	"phone": {
		"«+1 415-555-2671».", "«+44 (0)20 7946 0958» 24 hours", "«+4930123456»", "«(+33) 1 23 45 67 89»", "«(415) 555-2671»", "«415.555.2671»",
		"«1-800-555-0199»", "«555-123-4567»", "«415\u2011555\u20112671»", `"phoneNumber": "«4155552671»"`, "Phone: «123-456-7890»",
		"order 4155552671, 123-456-7890, +48.8583701, 3+14155552671, +1 000 000", "call at 1755302400 on 2025-01-15",
	},
	"credit_card": {
		"«4111 1111 1111 1111» 12/29", "«5555-5555-5555-4444»", "«378282246310005».", "«3782 822463 10005»", "2024 «6011 1111 1111 1117»",
		"card «4222222222222»", "4222222222222", "4111 1111 1111 1112, 0.4111111111111111, 9111111111111110, order 4111111111111111",
	},
	"iban": {
		"«DE89 3704 0044 0532 0130 00» is it", "«GB82WEST12345698765432».", "«nl91abna0417164300»",
		"DE89 3704 0044 0532 0130 01, GB82WEST123456987654321, ZZ82WEST12345698765432",
	},
	"us_ssn": {"«123-45-6789».", "SSN: «123456789»", `"tax_id": "«123-45-6789»"`, "order 123-45-6789", "123456789, 000-45-6789, 123-00-6789, ORD-123-45-6789, 123-45-6789-1"},
	"ip_address": {
		"«203.0.113.7»:8080", "ip:«10.0.0.1».", "[«2001:db8::1»]", "at «2001:db8:0:0:0:0:2:1»: down",
		"127.0.0.1 0.0.0.0 1.2.3.4.5 999.1.1.1 v1.2.3.4 version 1.2.3.4 12:30:45 cafe::add 00:1a:2b:3c:4d:5e",
	},
	"au_tfn":          {"TFN «123 456 782»", "TFN 123 456 783", "123 456 782"},
	"br_cpf":          {"«529.982.247-25»", "CPF «52998224725»", "529.982.247-26 111.111.111-11"},
	"ca_sin":          {"SIN: «046 454 286»", "SIN: 046 454 287", "using 046 454 286"},
	"cn_resident_id":  {"身份证«11010519491231002X»", "110105194912310021"},
	"es_dni":          {"«12345678Z», «X1234567L»", "12345678A A1234567L"},
	"fr_nir":          {"«2 55 08 14 168 025 38»", "2 55 08 14 168 025 39"},
	"in_aadhaar":      {"«2341 2341 2346»", "2341 2341 2347", "2341 2341 2346 1111"},
	"it_fiscal_code":  {"«RSSMRA85T10A562S»", "RSSMRA85T10A562T"},
	"nl_bsn":          {"BSN «111222333»", "BSN 111222334"},
	"pl_pesel":        {"PESEL «44051401359»", "PESEL 44051401358"},
	"se_personnummer": {"«811218-9876»", "811218-9877"},
	"uk_nhs":          {"NHS number «943 476 5919»", "NHS number 943 476 5918"},
	"uk_nino":         {"«AB 12 34 56 C», «AB123456C»", "GB123456C AB123456E"},
	"us_passport":     {"Passport no. «A12345678»", "A12345678"},
}

func TestKinds(t *testing.T) {
	for _, kind := range Kinds() {
		if len(cases[kind]) == 0 {
			t.Errorf("%s has no cases", kind)
		}
		d := mustNew(t, Config{Kinds: []string{kind, kind}})
		for _, want := range cases[kind] {
			if got := mark(t, d, unmark(want)); got != want {
				t.Errorf("%s:\ngot  %s\nwant %s", kind, got, want)
			}
			for _, f := range d.Scan(unmark(want), surface.Output) {
				if f.Type != detect.PII || f.Kind != kind || f.Severity.Rank() < detect.Medium.Rank() {
					t.Errorf("%s: got %+v", want, f)
				}
			}
		}
	}
}

func TestOrdinaryIdentifiers(t *testing.T) {
	text := "1755302400 1755302400123 2025-08-16T10:30:00Z 20250816103000 v10.20.30 550e8400-e29b-41d4-a716-446655440000 " +
		"3f786850e387550fdab836ed7e6dc881de23001b #112-3456789-1234567 $1,234,567.89 ISBN 978-0-306-40615-7"
	if got := mark(t, mustNew(t, Config{Kinds: Kinds()}), text); got != text {
		t.Error(got)
	}
}

func TestHoldsOnlyWhatMayMatch(t *testing.T) {
	d := mustNew(t, Config{
		Kinds:  []string{"credit_card", "us_ssn"},
		Custom: []Custom{{Kind: "staff", Pattern: `EMP-\d{6}`, Phrases: []string{"blue heron"}}},
	})
	for text, held := range map[string]string{
		"Pay by 4111 1111 ": "4111 1111 ", "In 1999": "", "It is EMP-12": "EMP-12", "It is EMP-x": "", "a Blue  her": "Blue  her", "a blue sky": "",
	} {
		if _, settled := d.NewStream(surface.Output).Write(text); text[settled:] != held {
			t.Errorf("%q: holds %q, want %q", text, text[settled:], held)
		}
	}
}

func allCases() (texts []string) {
	for _, kind := range Kinds() {
		for _, c := range cases[kind] {
			texts = append(texts, unmark(c))
		}
	}
	return texts
}

func TestRandomTexts(t *testing.T) {
	d, rng, texts := mustNew(t, Config{Kinds: Kinds()}), rand.New(rand.NewPCG(1, 2)), allCases()
	for range 1500 {
		var b strings.Builder
		for range 5 {
			text := texts[rng.IntN(len(texts))]
			b.WriteString(text[:min(len(text), rng.IntN(40))] + []string{"", " ", "-", "."}[rng.IntN(4)])
		}
		detecttest.CheckStream(t, d, b.String(), surface.Output)
	}
}

func FuzzKinds(f *testing.F) {
	for _, text := range allCases() {
		f.Add(text)
	}
	d := mustNew(f, Config{Kinds: Kinds()})
	f.Fuzz(func(t *testing.T, text string) { detecttest.CheckStream(t, d, text, surface.Output) })
}

func BenchmarkScan(b *testing.B) {
	for name, unit := range map[string]string{
		"prose": "The ferry leaves at 10:45, so come early and bring some cash. ", "dots": "a.", "digits": "4 ", "phones": "+4 1 1 1 1 1 1 1 1 1 1 1 ",
	} {
		b.Run(name, func(b *testing.B) {
			d, text := mustNew(b, Config{Kinds: DefaultKinds()}), strings.Repeat(unit, 1<<16/len(unit))
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				d.Scan(text, surface.Output)
			}
		})
	}
}
