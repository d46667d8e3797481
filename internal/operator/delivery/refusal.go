package delivery

import (
	"errors"
	"net/http"

	corev1 "k8s.io/api/core/v1"
)

// requestError is an answer that the caller may read. It never quotes the request.
type requestError struct {
	status int
	text   string
}

func (e *requestError) Error() string { return e.text }

var errTooMany = &requestError{http.StatusTooManyRequests, "too many requests from this pod"}

// forFilters authenticates the caller, and answers for a handler that fails.
func (s *server) forFilters(handle func(http.ResponseWriter, *http.Request, *corev1.Pod) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		pod, err := s.authenticator.identify(r)
		if err == nil {
			err = handle(w, r, pod)
		}
		if err == nil {
			return
		}
		answer, ok := errors.AsType[*requestError](err)
		if !ok {
			answer = &requestError{http.StatusServiceUnavailable, "the operator cannot answer now: see its log"}
			if r.Context().Err() == nil {
				s.log.Error(err, "Cannot answer a filter", "path", r.Pattern)
			}
		}
		switch answer.status {
		case http.StatusUnauthorized:
			w.Header().Set("WWW-Authenticate", "Bearer")
		case http.StatusTooManyRequests, http.StatusServiceUnavailable:
			w.Header().Set("Retry-After", "1")
		}
		http.Error(w, answer.text, answer.status)
	}
}
