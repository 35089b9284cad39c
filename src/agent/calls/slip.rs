//! The ways a reply can be unusable, each with what the model should send instead.

use crate::agent::protocol::Protocol;
use crate::text::head;

#[derive(Debug, PartialEq, Eq)]
pub enum Slip {
    Empty,
    CutCall,
    CutAnswer,
    Endless,
    /// With the reason.
    Unparsed(String),
    /// A block without its backticks, with its first line.
    Unfenced(String),
}

impl Slip {
    /// For the user.
    pub fn summary(&self) -> &'static str {
        match self {
            Self::Empty => "The reply was empty",
            Self::CutCall => "A tool call was cut off, and didn't run",
            Self::CutAnswer => "The reply was cut off by the window",
            Self::Endless => "The reply kept repeating itself",
            Self::Unparsed(_) | Self::Unfenced(_) => "A tool call was malformed",
        }
    }

    /// For the model. An empty reply can be a call to an unlisted tool that the server swallowed.
    pub fn advice(&self, protocol: Protocol, tools: &[&str]) -> String {
        let form = match protocol {
            Protocol::Fence => "a ```tool type=NAME key=\"value\" block, closed by ```",
            _ => "valid JSON with \"name\" and \"arguments\"",
        };
        match self {
            Self::Empty => format!("Your reply was empty. Answer in words, or call one of: {}.", tools.join(", ")),
            Self::CutCall => {
                "Your call was cut off, so it didn't run. Send it whole; write a long file in smaller parts.".into()
            }
            Self::CutAnswer => "Your reply was cut off. Go on from where it stopped, briefly.".into(),
            Self::Endless => "You were repeating yourself. Give one short answer, or make one call.".into(),
            Self::Unparsed(reason) => format!("Your call didn't run: {}. Send it again as {form}.", head(reason, 300)),
            // Its own line, since a small model copies a placeholder.
            Self::Unfenced(header) => {
                format!("Send your call again in a code block. Start the block with ```{}", head(header, 300))
            }
        }
    }
}
