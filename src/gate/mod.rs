//! Decides whether an effect may happen.
