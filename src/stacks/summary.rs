//! Threads with the same stack, as one group with a heading.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use super::folding::{self, Step};
use super::sources::Sources;
use super::{Frame, Sample, Stack};
use crate::sys::process::Pid;

/// How many threads or processes a list names.
const NAMED: usize = 4;
/// How glibc's innermost functions begin. They are the same for every kind of wait.
const PLUMBING: [&str; 4] = ["futex_", "lll_", "syscall_cancel", "internal_syscall_cancel"];

pub struct Group {
    pub threads: usize,
    /// A heading, and then the stack.
    pub lines: Vec<String>,
}

#[derive(Clone, Copy)]
struct Member<'a> {
    sample: &'a Sample,
    stack: &'a Stack,
}

pub(super) fn groups(samples: &[Sample], sources: &Sources) -> Vec<Group> {
    let mut alike: Vec<(Vec<String>, Vec<Member>)> = Vec::new();
    let mut positions = HashMap::new();
    for sample in samples {
        for stack in &sample.stacks {
            let member = Member { sample, stack };
            let lines = folding::lines(&member.steps(sources), stack.is_partial);
            let position = *positions.entry(lines.clone()).or_insert(alike.len());
            if position == alike.len() {
                alike.push((lines, Vec::new()));
            }
            alike[position].1.push(member);
        }
    }
    alike.sort_by_cached_key(|(_, members)| {
        (!members.iter().any(Member::is_in_lock_wait), members[0].own_frame(sources).is_none())
    });
    alike.into_iter().map(|(lines, members)| group(lines, &members, sources)).collect()
}

/// Where the user's code stands in a process's first thread.
pub(super) fn own_place(sample: &Sample, sources: &Sources) -> Option<String> {
    let frame = Member { sample, stack: sample.stacks.first()? }.own_frame(sources)?;
    Some(own_line(frame, sources))
}

pub(super) fn some_of(names: &[String]) -> String {
    match names.len() {
        ..=NAMED => names.join(", "),
        count => format!("{}, +{}", names[..NAMED].join(", "), count - NAMED),
    }
}

fn group(mut stack: Vec<String>, members: &[Member], sources: &Sources) -> Group {
    // A lock that Python waits for has no frame, so only the line's text shows it.
    if let Some(frame) = members[0].own_frame(sources)
        && let Some((file, number)) = &frame.place
        && let Some(text) = sources.line(file, *number)
        && let Some(line) = stack.iter_mut().find(|line| !line.starts_with('['))
    {
        *line += &format!(": {text}");
    }
    let body = mutex_lines(members).into_iter().chain(stack).map(|line| format!("  {line}"));
    Group { threads: members.len(), lines: [heading(members)].into_iter().chain(body).collect() }
}

fn heading(members: &[Member]) -> String {
    let mut processes: Vec<String> =
        members.iter().map(|it| it.sample.subject.to_string()).collect();
    processes.dedup();
    let threads: Vec<String> = members.iter().map(Member::label).collect();
    match (threads.len(), processes.len()) {
        (1, _) if members[0].sample.stacks.len() == 1 => format!("{}:", processes[0]),
        (1, _) => format!("{}, thread {}:", processes[0], threads[0]),
        (count, 1) => format!("{}, {count} threads ({}):", processes[0], some_of(&threads)),
        (count, several) if count == several => {
            format!("{count} processes ({}):", some_of(&processes))
        }
        (count, several) => {
            format!("{count} threads in {several} processes ({}):", some_of(&processes))
        }
    }
}

fn mutex_lines(members: &[Member]) -> Vec<String> {
    let mut waiting: BTreeMap<Pid, Vec<Member>> = BTreeMap::new();
    for member in members {
        if let Some(owner) = member.stack.blocker {
            waiting.entry(owner).or_default().push(*member);
        }
    }
    let line = |(owner, waiters): (&Pid, &Vec<Member>)| {
        let sample = waiters[0].sample;
        let holder = match sample.stacks.iter().find(|stack| stack.id == owner.to_string()) {
            Some(stack) if waiters.len() == 1 && stack.id == waiters[0].stack.id => "itself".into(),
            Some(stack) => Member { sample, stack }.label(),
            None => format!("{owner}, which is no longer in this process"),
        };
        let labels: Vec<String> = waiters.iter().map(Member::label).collect();
        let verb = if labels.len() == 1 { "waits" } else { "wait" };
        format!("{} {verb} for a mutex held by {holder}", some_of(&labels))
    };
    let mut lines: Vec<String> = waiting.iter().take(NAMED).map(line).collect();
    if waiting.len() > NAMED {
        lines.push(format!("others wait for {} more holders", waiting.len() - NAMED));
    }
    lines
}

fn own_line(frame: &Frame, sources: &Sources) -> String {
    match &frame.place {
        Some((file, line)) => format!("{}:{line} {}", sources.shown(file), frame.function),
        None => format!("{} (no line information)", frame.function),
    }
}

impl<'a> Member<'a> {
    /// A thread that was given no name bears its process's.
    fn label(&self) -> String {
        let Stack { id, name, .. } = self.stack;
        match name.as_ref().filter(|name| **name != self.sample.subject.process.name) {
            Some(name) if self.sample.is_python => name.clone(),
            Some(name) => format!("{id} \"{name}\""),
            None => id.clone(),
        }
    }

    /// On either side of it.
    fn is_in_lock_wait(&self) -> bool {
        let id = self.stack.id.parse().ok();
        let is_blocked_by_it = |other: &Stack| id.is_some() && other.blocker == id;
        self.stack.blocker.is_some() || self.sample.stacks.iter().any(is_blocked_by_it)
    }

    fn own_frame(&self, sources: &Sources) -> Option<&'a Frame> {
        self.stack.frames.iter().find(|frame| self.is_own(frame, sources))
    }

    fn is_own(&self, frame: &Frame, sources: &Sources) -> bool {
        let library = frame.library.as_deref().map(Path::new);
        let binary = library.or(self.sample.subject.executable.as_deref());
        let is_in_own_binary = || binary.is_some_and(|it| sources.is_own_binary(it));
        match &frame.place {
            Some((file, _)) if self.sample.is_python => sources.is_own_python(file),
            Some((file, _)) => sources.is_own_native(file, is_in_own_binary()),
            None => !is_runtime(&frame.function) && is_in_own_binary(),
        }
    }

    fn steps(&self, sources: &Sources) -> Vec<Step> {
        let mut steps: Vec<Step> =
            self.stack.frames.iter().map(|it| self.step(it, sources)).collect();
        // Rust's compiler writes a `main` that calls the user's.
        let is_rusts = |frame: &Frame| frame.function.starts_with("std::rt::lang_start");
        if let Some(start) = self.stack.frames.iter().position(is_rusts) {
            steps.truncate(start);
        }
        let is_plumbing = |step: &Step| match step {
            Step::Library(name) => PLUMBING.iter().any(|start| name.starts_with(start)),
            Step::Own(_) => false,
        };
        let inner = steps.iter().position(|step| !is_plumbing(step)).unwrap_or(0);
        steps.drain(..inner);
        steps
    }

    fn step(&self, frame: &Frame, sources: &Sources) -> Step {
        if self.is_own(frame, sources) {
            return Step::Own(own_line(frame, sources));
        }
        let function = &frame.function;
        Step::Library(match &frame.place {
            Some((file, _)) if self.sample.is_python => format!("{}.{function}", module(file)),
            // glibc's inner names for its public functions.
            _ => function.trim_start_matches("__GI_").trim_start_matches('_').to_owned(),
        })
    }
}

/// What a compiler links into the user's own binary.
fn is_runtime(function: &str) -> bool {
    function.is_empty() || ["_", "<", "std::", "core::"].iter().any(|it| function.starts_with(it))
}

fn module(file: &str) -> &str {
    let file = file.trim_start_matches("<frozen ").trim_end_matches('>');
    let file = file.trim_end_matches(".py").trim_end_matches("/__init__");
    file.rsplit('/').next().unwrap_or(file)
}
