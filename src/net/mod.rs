//! HTTP: streaming, retries and the proxy rule.
