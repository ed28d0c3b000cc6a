//! Our own words, for the two kinds of reader. A model is told which tool to call next, and a
//! person which command to run.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    Model,
    Person,
}

impl Audience {
    /// `tool` for a model, or `replhold` with the arguments in `command` for a person.
    pub fn call(self, tool: &str, command: &str) -> String {
        match self {
            Self::Model => tool.to_owned(),
            Self::Person => format!("`replhold {command}`"),
        }
    }

    pub fn exec(self) -> String {
        self.call("shell_exec", "exec")
    }

    pub fn send(self, id: &str) -> String {
        self.call("shell_send", &format!("send {id}"))
    }

    pub fn read(self, id: &str) -> String {
        self.call("session_read", &format!("read {id}"))
    }

    pub fn control(self, id: &str, action: &str) -> String {
        self.call(&format!("session_control {action}"), &format!("control {id} {action}"))
    }

    pub fn list(self) -> String {
        self.call("session_list", "ls")
    }

    pub fn cell(self) -> String {
        self.call("kernel_exec", "cell")
    }

    /// `action` may be followed by arguments, as in `restore name=start`.
    pub fn state(self, id: &str, action: &str) -> String {
        let command = format!("call kernel_state session_id={id} action={action}");
        self.call(&format!("kernel_state {action}"), &command)
    }

    /// An argument, or the flag that stands for it.
    pub fn argument(self, name: &str) -> String {
        match self {
            Self::Model => name.to_owned(),
            Self::Person => format!("--{}", name.replace('_', "-")),
        }
    }

    /// For words that differ in more than the name of a call.
    pub fn choose<T>(self, for_model: T, for_person: T) -> T {
        match self {
            Self::Model => for_model,
            Self::Person => for_person,
        }
    }
}

/// A refusal or a note, worded for each audience.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wording {
    for_model: String,
    for_person: String,
}

impl Wording {
    pub fn new(words: impl Fn(Audience) -> String) -> Self {
        Self { for_model: words(Audience::Model), for_person: words(Audience::Person) }
    }

    pub fn to(&self, audience: Audience) -> &str {
        match audience {
            Audience::Model => &self.for_model,
            Audience::Person => &self.for_person,
        }
    }
}

/// Words that name no tool suit both audiences.
impl From<String> for Wording {
    fn from(text: String) -> Self {
        Self { for_model: text.clone(), for_person: text }
    }
}
