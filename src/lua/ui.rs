//! What modules ask of the screen, as the TUI receives it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::OnceLock;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use tokio::sync::{mpsc, oneshot, watch};

use crate::event::Change;

/// The host's end of the TUI.
#[derive(Default)]
pub struct Ui {
    pub board: watch::Sender<Board>,
    /// Set by the TUI, which drops the second part of each request once it has dealt with the first.
    pub requests: OnceLock<mpsc::UnboundedSender<(UiRequest, oneshot::Sender<()>)>>,
}

/// What stays on screen until a module changes it.
#[derive(Clone, Default, Serialize)]
pub struct Board {
    pub status: BTreeMap<String, String>,
    pub panels: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wait_text: Option<String>,
}

#[derive(Deserialize)]
pub struct Item {
    pub label: String,
    #[serde(default)]
    pub detail: String,
}

impl From<String> for Item {
    fn from(label: String) -> Self {
        Self { label, detail: String::new() }
    }
}

pub enum UiRequest {
    Pick { title: String, items: Vec<Item>, selected: usize, reply: oneshot::Sender<usize> },
    EditFile(PathBuf, oneshot::Sender<Result<()>>),
    Draft { text: String, replace: bool },
    ReadDraft(oneshot::Sender<String>),
    Keys(oneshot::Sender<BTreeMap<String, String>>),
    Changes(Vec<Change>),
    Output { title: String, text: String },
    Notify(String),
    Copy(String),
}
