//! The marks with which our start-up hooks make a program declare its prompts.
//!
//! ```text
//! ESC ] 7788 ; TOKEN ; PID.INSTANCE ; COUNT ; STEP [; NAME=VALUE]… BEL
//! ```
//!
//! The token is the session's secret, so foreign output has no marks. The count rises with each
//! prompt, so the session's own output has none either when it is shown again.
//!
//! A debugger's hook also uses marks to tell of a stop, or to hide the text in which it does.

use std::collections::VecDeque;

use crate::sys::process::Pid;

/// A private operating system command, which terminals ignore.
pub const COMMAND: &str = "7788;";
/// More than the programs that can be nested in one session.
const DECLARERS: usize = 64;
const DECLARER_BYTES: usize = 40;

/// In the order in which they come at one prompt.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    /// A debugger has come to a new stop, or its debuggee has gone.
    Stopped,
    /// The input's output is over, and the user's own prompt hooks are about to run.
    BeforeHooks,
    AfterHooks,
    /// The prompt's text starts here.
    Start,
    /// A prompt is about to be drawn, wherever it starts.
    Drawing,
    /// This is the last line of a prompt for a new statement.
    Ready,
    /// The same for a prompt that asks for the rest of a statement.
    Continuation,
    /// The wait is over, whether or not it was answered.
    Left,
    /// This line and those after it are for us, up to the line of the next [`Self::Show`].
    Hide,
    Show,
}

/// What a program says at a prompt. Any of that prompt's marks may bring each of them.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Facts {
    /// The name of its profile. Without one it is just code that reads a line.
    pub program: Option<String>,
    /// It runs its language's statements, so it may be sent one of ours that runs a block.
    pub takes_wrapper: bool,
    /// It reads the line with no line editor.
    pub is_plain_read: bool,
    pub status: Option<i32>,
    pub failed: Option<bool>,
    pub cwd: Option<String>,
    /// The JSON of a [`crate::protocol::Stop`], or `null`.
    pub stop: Option<String>,
    /// Hiding also ends before a line that starts with one of these.
    pub until: Vec<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Mark {
    pub step: Step,
    /// Absent, as is its count, where the prompt can hold only fixed text.
    pub pid: Option<Pid>,
    /// Nothing could have shown it before. Otherwise it is the present prompt's, drawn again or
    /// merely printed.
    pub is_fresh: bool,
    pub facts: Facts,
}

/// Where a declarer's marks have got to.
struct Reached {
    declarer: String,
    count: u64,
    step: Step,
    facts: Facts,
}

/// Tells the marks that count from those that do not.
pub struct MarkReader {
    token: String,
    /// The most recent last.
    latest: VecDeque<Reached>,
}

impl MarkReader {
    pub fn new(token: String) -> Self {
        Self { token, latest: VecDeque::new() }
    }

    /// `payload` is what follows [`COMMAND`].
    pub fn read(&mut self, payload: &str) -> Option<Mark> {
        let mut parts = payload.splitn(5, ';');
        parts.next().filter(|token| !token.is_empty() && *token == self.token)?;
        let (declarer, count) = (parts.next()?, parts.next()?);
        let step = parse_step(parts.next()?)?;
        let fields = parts.next().unwrap_or_default();
        let is_prompt = matches!(step, Step::Ready | Step::Continuation);
        if declarer.is_empty() {
            let facts = Facts::default().with(fields);
            let needs_no_count = is_prompt || matches!(step, Step::Hide | Step::Show);
            return needs_no_count.then_some(Mark { step, pid: None, is_fresh: false, facts });
        }
        let (pid, _instance) =
            declarer.split_once('.').filter(|_| declarer.len() <= DECLARER_BYTES)?;
        let pid = Some(pid.parse().ok()?);
        let count: u64 = count.parse().ok()?;

        let index = self.latest.iter().position(|known| known.declarer == declarer);
        let mut facts = Facts::default();
        if let Some(known) = index.map(|index| &self.latest[index]).filter(|it| it.count >= count) {
            if known.count > count || known.step == Step::Left {
                return None;
            }
            // A program makes its continuation prompt once a statement, and may show it often.
            if step <= known.step || step == Step::Continuation {
                let facts = Facts { status: None, failed: None, ..known.facts.clone() };
                return is_prompt.then_some(Mark { step, pid, is_fresh: false, facts });
            }
            facts = known.facts.clone();
        }
        let facts = facts.with(fields);
        if let Some(stale) = index.or((self.latest.len() == DECLARERS).then_some(0)) {
            self.latest.remove(stale);
        }
        let declarer = declarer.to_owned();
        self.latest.push_back(Reached { declarer, count, step, facts: facts.clone() });
        Some(Mark { step, pid, is_fresh: true, facts })
    }
}

fn parse_step(name: &str) -> Option<Step> {
    Some(match name {
        "stopped" => Step::Stopped,
        "hide" => Step::Hide,
        "show" => Step::Show,
        "hooks" => Step::BeforeHooks,
        "hooked" => Step::AfterHooks,
        "start" => Step::Start,
        "drawing" => Step::Drawing,
        "ready" => Step::Ready,
        "more" => Step::Continuation,
        "left" => Step::Left,
        _ => return None,
    })
}

impl Facts {
    /// Unknown fields are a later release's. `cwd` or `stop` comes last, since it may hold `;`.
    fn with(mut self, mut fields: &str) -> Self {
        while !fields.is_empty() {
            if let Some(folder) = fields.strip_prefix("cwd=") {
                self.cwd = Some(folder.to_owned());
                break;
            }
            if let Some(json) = fields.strip_prefix("stop=") {
                self.stop = Some(json.to_owned());
                break;
            }
            let (field, rest) = fields.split_once(';').unwrap_or((fields, ""));
            match field.split_once('=') {
                Some(("program", name)) => self.program = Some(name.to_owned()),
                Some(("wraps", flag)) => self.takes_wrapper = flag == "1",
                Some(("plain", flag)) => self.is_plain_read = flag == "1",
                Some(("status", number)) => self.status = number.parse().ok(),
                Some(("failed", flag)) => self.failed = Some(flag == "1"),
                Some(("until", starts)) => self.until = starts.split('|').map(Into::into).collect(),
                _ => {}
            }
            fields = rest;
        }
        self
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn read_all(payloads: &[&str]) -> Option<Mark> {
        let mut reader = MarkReader::new("key".to_owned());
        payloads.iter().map(|payload| reader.read(payload)).last().flatten()
    }

    #[rstest]
    #[case::first(&["key;7.a;1;ready"], Some(true))]
    #[case::next_step(&["key;7.a;1;start", "key;7.a;1;ready"], Some(true))]
    #[case::next_prompt(&["key;7.a;1;ready", "key;7.a;2;ready"], Some(true))]
    #[case::after_exec(&["key;7.a;9;ready", "key;7.b;1;ready"], Some(true))]
    #[case::a_continuation_with_its_own_count(&["key;7.a;1;ready", "key;7.a;2;more"], Some(true))]
    #[case::drawn_again(&["key;7.a;1;ready", "key;7.a;1;ready"], Some(false))]
    #[case::continuation(&["key;7.a;1;ready", "key;7.a;1;more"], Some(false))]
    #[case::fixed_text(&["key;;;ready"], Some(false))]
    #[case::replayed(&["key;7.a;1;ready", "key;7.a;2;ready", "key;7.a;1;ready"], None)]
    #[case::replayed_hooks(&["key;7.a;1;hooks", "key;7.a;1;ready", "key;7.a;1;hooks"], None)]
    #[case::after_it_left(&["key;7.a;1;left", "key;7.a;1;ready"], None)]
    #[case::anothers_token(&["kez;7.a;1;ready"], None)]
    #[case::unknown_step(&["key;7.a;1;dance"], None)]
    #[case::no_pid(&["key;x.a;1;ready"], None)]
    #[case::cut_short(&["key;7.a;1"], None)]
    fn a_mark_is_fresh_once(#[case] payloads: &[&str], #[case] expected: Option<bool>) {
        assert_eq!(read_all(payloads).map(|mark| mark.is_fresh), expected);
    }

    #[test]
    fn facts_reach_their_own_prompt_only() {
        let hooked = "key;7.a;1;hooked;program=bash;new=1;status=3;cwd=/a;status=4";
        let facts = read_all(&[hooked, "key;7.a;1;ready"]).unwrap().facts;
        assert_eq!((facts.status, facts.cwd.as_deref()), (Some(3), Some("/a;status=4")));

        let again = read_all(&[hooked, "key;7.a;1;ready", "key;7.a;1;more"]).unwrap().facts;
        assert_eq!((again.program.as_deref(), again.status), (Some("bash"), None));
        assert_eq!(read_all(&[hooked, "key;7.a;2;ready"]).unwrap().facts, Facts::default());
    }

    #[test]
    fn a_shell_outlasts_the_many_programs_that_it_runs() {
        let mut reader = MarkReader::new("key".to_owned());
        for count in 1..500 {
            assert!(reader.read(&format!("key;7.a;{count};ready")).unwrap().is_fresh);
            reader.read(&format!("key;{}.a;1;ready", 7 + count));
        }
        assert_eq!(reader.read("key;7.a;1;ready"), None);
        assert_eq!(reader.latest.len(), DECLARERS);
    }
}
