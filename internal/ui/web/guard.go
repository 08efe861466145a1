package web

import (
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// policy lets the page load only its own files, and assign no text as HTML.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// onlyOwnSite refuses a request for a name that was not admitted, as after DNS rebinding, and one from another site's page.
func onlyOwnSite(names []string, next http.Handler) http.Handler {
	isAdmitted := func(site *url.URL) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, site.Hostname()) })
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{
			"Content-Security-Policy":      policy,
			"Cache-Control":                "no-store",
			"Cross-Origin-Opener-Policy":   "same-origin",
			"Cross-Origin-Resource-Policy": "same-origin",
			"Referrer-Policy":              "same-origin",
			"X-Content-Type-Options":       "nosniff",
		} {
			w.Header().Set(name, value)
		}
		asked := &url.URL{Host: r.Host}
		isLoopback := slices.Contains([]string{"127.0.0.1", "::1", "localhost"}, strings.ToLower(asked.Hostname())) // on any port, as through SSH
		if !isLoopback && !isAdmitted(asked) {
			refuse(w, http.StatusForbidden, fmt.Errorf("the page is not served as %q; if that is your tunnel, run kerf web --host NAME", asked.Hostname()))
			return
		}
		if header := r.Header.Get("Origin"); header != "" {
			origin, err := url.Parse(header)
			throughTunnel := err == nil && isLoopback && isAdmitted(origin) // some tunnels rewrite Host
			if err != nil || (!strings.EqualFold(origin.Host, r.Host) && !throughTunnel) {
				refuse(w, http.StatusForbidden, errors.New("the request came from another site; if that is your tunnel, run kerf web --host NAME"))
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}

// needToken takes the token only from a header. A cookie would also go to servers on the other ports of this host.
func needToken(token string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+token)) != 1 {
			refuse(w, http.StatusUnauthorized, errors.New("the token is missing or out of date; open the whole address that kerf web printed"))
			return
		}
		next.ServeHTTP(w, r)
	})
}
