//! Why the system would not let a debugger attach to a process, and what to do about it.

use serde::{Deserialize, Serialize};

/// What the system says of the process, and of us.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AttachFacts {
    /// The process that traces it already.
    pub tracer: Option<i32>,
    pub is_anothers: bool,
    pub is_root: bool,
    /// `kernel.yama.ptrace_scope`, or 0 where there is no Yama.
    pub ptrace_scope: u8,
    pub is_macos: bool,
}

impl AttachFacts {
    pub(super) fn words(&self) -> String {
        const START_IT: &str = "Start the program under the debugger instead";
        let (cause, remedy) = match *self {
            Self { tracer: Some(tracer), .. } => (
                format!("pid {tracer} already traces that process"),
                "Use that debugger, or detach it first".to_owned(),
            ),
            Self { ptrace_scope: 3.., .. } => (
                "kernel.yama.ptrace_scope is 3, which forbids all tracing until a reboot".into(),
                "Debug a core file instead".to_owned(),
            ),
            Self { ptrace_scope: 2, is_root: false, .. } => (
                "kernel.yama.ptrace_scope is 2, which lets only root trace".into(),
                "Ask the user whether to run the debugger with sudo".to_owned(),
            ),
            Self { is_anothers: true, is_root: false, .. } => (
                "that process belongs to another user".into(),
                format!("{START_IT}, or ask the user whether to use sudo"),
            ),
            Self { ptrace_scope: 1, is_root: false, .. } => (
                "kernel.yama.ptrace_scope is 1, so a debugger may trace only its own children"
                    .into(),
                format!(
                    "{START_IT}, or ask the user to allow it with \
                     `sudo sysctl kernel.yama.ptrace_scope=0`"
                ),
            ),
            Self { is_macos: true, .. } => (
                "macOS allows it only with Developer Tools access, and never for a hardened program"
                    .into(),
                "Ask the user to run `DevToolsSecurity -enable`, and debug a build of your own"
                    .to_owned(),
            ),
            _ => (
                "a container or sandbox may forbid it (Docker needs --cap-add SYS_PTRACE), or the \
                 process may have made itself undumpable"
                    .into(),
                START_IT.to_owned(),
            ),
        };
        format!("the system refused to attach: {cause}. {remedy}")
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::{Value, json};

    use super::*;

    #[rstest]
    #[case::yama(json!({"ptrace_scope": 1}), "only its own children", "ptrace_scope=0")]
    #[case::yama_2(json!({"ptrace_scope": 2}), "only root", "sudo")]
    #[case::yama_3(json!({"ptrace_scope": 3, "is_root": true}), "all tracing", "core file")]
    #[case::traced(json!({"ptrace_scope": 1, "tracer": 7}), "pid 7 already", "detach")]
    #[case::anothers(json!({"ptrace_scope": 1, "is_anothers": true}), "another user", "sudo")]
    #[case::root_in_a_container(json!({"ptrace_scope": 1, "is_root": true}), "SYS_PTRACE", "Start")]
    #[case::macos(json!({"is_macos": true}), "Developer Tools", "DevToolsSecurity")]
    fn a_refusal_is_explained(#[case] facts: Value, #[case] cause: &str, #[case] remedy: &str) {
        let words = AttachFacts::deserialize(facts).unwrap().words();
        assert!(words.contains(cause) && words.contains(remedy), "{words}");
    }
}
