package main

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestDoctorSendsEachHeaderOrSaysWhyNot(t *testing.T) {
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	seen := make(chan http.Header, 2)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { seen <- r.Header }))
	defer server.Close()
	invoke(t, exitFound, "", "doctor", server.URL, "-H", "a:b\r", "-H", " X-Team : c")
	if header := <-seen; header.Get("A") != "b" || header.Get("X-Team") != "c" {
		t.Errorf("got %v", header)
	}
	_, errs := invoke(t, exitError, "", "doctor", server.URL, "-H", "", "-H", "A: b")
	wantLines(t, errs, "header 1 is not")
}

func TestDoctorBlamesNoFilterForADamagedLog(t *testing.T) {
	log := releasedLine("support")
	out, _ := invoke(t, exitFound, log, "doctor", "--sent", "n", "--log", "-")
	wantLines(t, out, "no-filter")
	if out, errs := invoke(t, exitError, log[:90], "doctor", "--sent", "n", "--log", "-"); out != "" || !strings.Contains(errs, "stdin: line 1") {
		t.Errorf("got %s%s", out, errs)
	}
}
