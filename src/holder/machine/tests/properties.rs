//! Whatever callers and the program do, and in whatever order that reaches the machine.

use std::collections::{BTreeSet, VecDeque};

use proptest::collection::vec;
use proptest::prelude::*;
use regex::Regex;

use super::world::{Asks, ProgramWait, TIMEOUT_MS, Typing, World};
use crate::holder::events::{Ask, Event, RawInput};
use crate::protocol::{KernelOp, Moment};
use crate::testing::seeded;

const SENDERS: [&str; 3] = ["a", "b", "c"];

#[derive(Debug, Clone)]
enum Action {
    /// A sender writes a call. It reaches the holder at a later `Arrive`.
    Write {
        sender: usize,
        kind: CallKind,
        is_together: bool,
    },
    Arrive,
    /// These count back from the latest call that has arrived.
    Confirm(usize),
    HangUp(usize),
    Print,
    Wait(Asks),
    EndCell,
    EndProgram,
    ToggleDebugger,
    PersonTypes,
    Untyped(usize),
    Pass(u64),
}

#[derive(Debug, Clone)]
enum CallKind {
    Lines(usize),
    Cell,
    Raw,
    Read,
    ReadUntilMatch,
    LookUp,
    Close,
    Interrupt,
    Pause,
    Resume,
}

fn action() -> impl Strategy<Value = Action> {
    let kind = prop_oneof![
        12 => (1..4_usize).prop_map(CallKind::Lines),
        5 => Just(CallKind::Cell),
        4 => Just(CallKind::Read),
        1 => Just(CallKind::ReadUntilMatch),
        2 => Just(CallKind::LookUp),
        1 => Just(CallKind::Raw),
        1 => prop_oneof![1 => Just(CallKind::Close), 9 => Just(CallKind::Read)],
        1 => Just(CallKind::Interrupt),
        1 => Just(CallKind::Pause),
        3 => Just(CallKind::Resume),
    ];
    let asks = prop_oneof![Just(Asks::Command), Just(Asks::Confirmation), Just(Asks::Password)];
    prop_oneof![
        6 => (0..SENDERS.len(), kind, any::<bool>())
            .prop_map(|(sender, kind, is_together)| Action::Write { sender, kind, is_together }),
        8 => Just(Action::Arrive),
        8 => (0..3_usize).prop_map(Action::Confirm),
        1 => (0..3_usize).prop_map(Action::HangUp),
        1 => Just(Action::Print),
        3 => asks.prop_map(Action::Wait),
        1 => Just(Action::EndCell),
        1 => prop_oneof![
            1 => Just(Action::EndProgram),
            5 => Just(Action::ToggleDebugger),
            5 => Just(Action::PersonTypes),
            9 => (0..2_usize).prop_map(Action::Untyped),
        ],
        8 => prop_oneof![9 => Just(1), 1 => 0..TIMEOUT_MS].prop_map(Action::Pass),
    ]
}

/// Each line is `CALL.LINE`, so that it can be told from every other.
fn ask_for(call: usize, kind: CallKind) -> Ask {
    match kind {
        CallKind::Lines(count) => Ask::Send(
            (0..count).map(|line| format!("{call}.{line}\n")).collect(),
            Default::default(),
        ),
        CallKind::Cell => Ask::Kernel(KernelOp::Execute { code: format!("{call}.0"), cell: None }),
        CallKind::Read => Ask::Read { wait_for: None, screen: false },
        CallKind::ReadUntilMatch => Ask::Read { wait_for: Regex::new("never").ok(), screen: false },
        CallKind::LookUp => Ask::Describe { shows_prompt: true },
        CallKind::Raw => {
            Ask::Raw(RawInput { text: "x".into(), key_names: Vec::new(), keys: "x".into() })
        }
        CallKind::Close => Ask::Close,
        CallKind::Interrupt => Ask::Interrupt,
        CallKind::Pause => Ask::Pause,
        CallKind::Resume => Ask::Resume,
    }
}

fn source_of(typing: &Typing) -> (usize, usize) {
    let (call, line) = typing.line.split_once('.').unwrap();
    (call.parse().unwrap(), line.parse().unwrap())
}

/// Also returns the calls that press keys without a turn.
fn play(is_kernel: bool, actions: Vec<Action>) -> (World, Vec<usize>) {
    let mut world = if is_kernel { World::kernel() } else { World::terminal() };
    let mut on_their_way = VecDeque::new();
    let mut key_presses = Vec::new();
    for action in actions {
        let arrived = world.calls.len() - on_their_way.len();
        match action {
            Action::Write { sender, kind, is_together } => {
                let write = if is_together { World::write_together } else { World::write };
                let call = write(&mut world, SENDERS[sender]);
                if matches!(kind, CallKind::Interrupt | CallKind::Raw) {
                    key_presses.push(call);
                }
                on_their_way.push_back((call, ask_for(call, kind)));
            }
            Action::Arrive if let Some((call, ask)) = on_their_way.pop_front() => {
                world.arrive(call, ask)
            }
            Action::Confirm(back) if back < arrived => world.confirm(arrived - 1 - back),
            Action::HangUp(back) if back < arrived => world.hang_up(arrived - 1 - back),
            Action::Arrive | Action::Confirm(_) | Action::HangUp(_) => {}
            Action::Print => world.program_prints(),
            Action::Wait(asks) => world.program_waits(asks),
            Action::EndCell => world.kernel_answers(),
            Action::EndProgram => world.program_ends(),
            Action::ToggleDebugger => world.is_under_debugger = !world.is_under_debugger,
            Action::PersonTypes => world.feed(Event::PersonTyped("x".to_owned())),
            Action::Untyped(bytes) => world.feed(Event::Untyped(bytes)),
            Action::Pass(milliseconds) => world.pass(milliseconds),
        }
        let received = received_output(&world);
        assert!((0..world.saved_progress).all(|line| received.contains(&line)));
    }
    for (call, ask) in on_their_way {
        world.arrive(call, ask);
    }
    // Longer than any call may take, a close included.
    world.pass(20 * TIMEOUT_MS);
    (world, key_presses)
}

fn received_output(world: &World) -> BTreeSet<u64> {
    let arrived = (0..world.calls.len()).filter(|&call| world.calls[call].has_arrived);
    arrived.flat_map(|call| world.output(call)).collect()
}

/// What had reached `sender`, or anybody, in answers made before `moment`. The oldest is first.
fn seen_before(
    world: &World,
    sender: Option<&str>,
    moment: Moment,
) -> Vec<(Moment, Option<ProgramWait>)> {
    let arrived = world.calls.iter().filter(|call| call.has_arrived);
    let theirs = arrived.filter(|call| sender.is_none_or(|sender| call.origin.caller == sender));
    let mut seen: Vec<_> =
        theirs.filter_map(|call| call.told).filter(|(at, _)| *at < moment).collect();
    seen.sort_by_key(|(at, _)| *at);
    seen
}

fn check_first_line(world: &World, typing: &Typing, wait: ProgramWait, key_presses: &[usize]) {
    let origin = &world.calls[source_of(typing).0].origin;
    let own = seen_before(world, Some(&origin.caller), origin.written);
    if wait.asks != Asks::Command {
        let seen = if own.is_empty() { seen_before(world, None, origin.written) } else { own };
        assert!(seen.iter().any(|(_, seen)| *seen == Some(wait)), "{} met {wait:?}", typing.line);
        return;
    }
    let Some(&(shown, Some(last))) = own.last() else { return };
    let earlier_typing = world.typed.iter().filter(|other| other.time < typing.time);
    let mut inputs =
        earlier_typing.map(|other| source_of(other).0).chain(key_presses.iter().copied());
    let has_moved_on = inputs.any(|call| {
        let other = &world.calls[call].origin;
        other.caller == origin.caller && shown < other.written && other.arrived < origin.arrived
    });
    assert!(last.asks == Asks::Command || has_moved_on, "{} was meant for {last:?}", typing.line);
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn nothing_is_typed_at_a_wait_that_it_was_not_meant_for(is_kernel: bool, actions in vec(action(), 0..150)) {
        let (world, key_presses) = play(is_kernel, actions);
        let mut previous = Asks::Command;
        for typing in &world.typed {
            let Some(wait) = typing.at else { continue };
            if source_of(typing).1 == 0 {
                check_first_line(&world, typing, wait, &key_presses);
            } else {
                prop_assert_ne!(wait.asks, Asks::Password);
                prop_assert!(wait.asks == Asks::Command || previous != Asks::Command);
            }
            previous = wait.asks;
        }
    }

    #[test]
    fn nothing_runs_twice_out_of_order_or_after_a_refusal(is_kernel: bool, actions in vec(action(), 0..150)) {
        let (world, _) = play(is_kernel, actions);
        // Input may pass a cell that is queued, to answer the one that is running.
        let (cells, lines): (Vec<_>, Vec<_>) = world.typed.iter().partition(|it| it.at.is_none());
        for typed in [cells, lines] {
            let sources: Vec<_> = typed.into_iter().map(source_of).collect();
            prop_assert!(sources.is_sorted_by(|one, next| one < next), "{sources:?}");
            for (call, line) in &sources {
                prop_assert!(*line == 0 || sources.contains(&(*call, line - 1)));
                prop_assert_eq!(world.refusal(*call), None);
            }
        }
    }

    #[test]
    fn every_call_is_answered_and_no_output_is_lost(is_kernel: bool, actions in vec(action(), 0..150)) {
        let (mut world, _) = play(is_kernel, actions);
        for call in 0..world.calls.len() {
            prop_assert!(world.calls[call].answer.is_some() || world.calls[call].has_hung_up);
            if !world.calls[call].has_arrived {
                world.hang_up(call);
            }
        }
        let last = world.read("c");
        world.pass(TIMEOUT_MS);
        world.confirm(last);
        prop_assert_eq!(received_output(&world), (0..world.printed).collect());
        prop_assert_eq!(world.saved_progress, world.printed);
    }
}
