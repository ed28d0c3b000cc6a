use rstest::rstest;

use super::world::{Asks, TIMEOUT_MS, World};
use crate::holder::driver::KernelDriver;
use crate::holder::events::Ask;
use crate::protocol::{Because, Notice, Status};

/// `sender` has sent a line, and has been shown the wait that it led to.
fn shown(sender: &str, asks: Asks) -> World {
    let mut world = World::terminal();
    let call = world.send(sender, "first");
    world.program_waits(asks);
    world.pass(1);
    world.confirm(call);
    world
}

fn is_unseen(refusal: Option<&Notice>) -> bool {
    matches!(refusal, Some(Notice::UnseenQuestion { .. }))
}

fn has_gone(refusal: Option<&Notice>) -> bool {
    matches!(refusal, Some(Notice::QuestionHasGone { .. }))
}

#[rstest]
fn a_question_that_was_shown_is_answered(
    #[values(Asks::Confirmation, Asks::Password)] asks: Asks,
    #[values("a", "a newcomer")] sender: &str,
) {
    let mut world = shown("a", asks);
    world.send(sender, "answer");
    assert_eq!(world.lines(), ["first", "answer"]);
}

#[test]
fn input_written_before_the_question_was_shown_is_refused_however_late_it_arrives() {
    let mut world = World::terminal();
    let first = world.send("a", "first");
    let early = world.write("a");
    world.program_waits(Asks::Confirmation);
    world.pass(1);
    world.confirm(first);
    world.arrive(early, Ask::Send("yes | head".to_owned(), Default::default()));
    world.pass(1);
    assert!(is_unseen(world.refusal(early)));
    world.send("a", "n");
    assert_eq!(world.lines(), ["first", "n"]);
}

#[test]
fn another_senders_question_is_not_answered() {
    let mut world = shown("a", Asks::Command);
    let theirs = world.send("b", "rm");
    world.program_waits(Asks::Confirmation);
    world.pass(1);
    world.confirm(theirs);
    let mine = world.send("a", "yes | head");
    assert!(is_unseen(world.refusal(mine)));
}

#[rstest]
#[case::by_a_prompt(Asks::Command, has_gone)]
#[case::by_one_just_like_it(Asks::Password, is_unseen)]
fn a_question_that_was_replaced_is_not_answered(
    #[case] next: Asks,
    #[case] is_right: fn(Option<&Notice>) -> bool,
) {
    let mut world = shown("a", Asks::Password);
    world.program_waits(next);
    let late = world.send("a", "secret");
    assert!(is_right(world.refusal(late)));
    world.send("a", "again");
    assert_eq!(world.lines(), ["first", "again"]);
}

#[test]
fn an_answer_may_be_written_together_with_the_next_command() {
    let mut world = shown("a", Asks::Password);
    let calls = [(world.write("a"), "secret"), (world.write_together("a"), "next")];
    for (call, input) in calls {
        world.arrive(call, Ask::Send(input.to_owned(), Default::default()));
    }
    world.pass(1);
    world.program_waits(Asks::Command);
    world.pass(1);
    assert_eq!(world.lines(), ["first", "secret", "next"]);
}

#[test]
fn an_interrupt_written_after_a_late_password_does_not_clear_it() {
    let mut world = shown("a", Asks::Password);
    world.wait = None;
    let (late, interrupt) = (world.write("a"), world.write_together("a"));
    world.arrive(late, Ask::Send("secret".to_owned(), Default::default()));
    world.arrive(interrupt, Ask::Interrupt);
    world.program_waits(Asks::Command);
    world.pass(1);
    assert!(has_gone(world.refusal(late)));
}

#[test]
fn of_two_answers_to_one_question_the_second_is_refused() {
    let mut world = shown("a", Asks::Password);
    world.read("b");
    let first = world.send("a", "secret");
    world.program_waits(Asks::Command);
    world.pass(1);
    world.confirm(first);
    let second = world.send("b", "secret");
    assert!(has_gone(world.refusal(second)));
}

#[rstest]
fn an_answer_waits_to_hear_whether_the_question_arrived(#[values(true, false)] arrives: bool) {
    let mut world = World::terminal();
    let first = world.send("a", "first");
    world.program_waits(Asks::Confirmation);
    world.pass(1);
    let answer = world.send("a", "y");
    assert!(world.calls[answer].answer.is_none() && world.lines() == ["first"]);
    if arrives {
        world.confirm(first);
    } else {
        world.hang_up(first);
    }
    world.pass(1);
    assert_eq!(is_unseen(world.refusal(answer)), !arrives);
    assert_eq!(world.lines() == ["first", "y"], arrives);
}

#[rstest]
#[case::a_confirmation("rm\nls", &[Asks::Confirmation], 1, Some(Because::AsksToConfirm))]
#[case::its_answer("rm\nno\nls", &[Asks::Confirmation, Asks::Command], 3, None)]
#[case::more_answers("rm\ny\nA", &[Asks::Confirmation; 2], 3, None)]
#[case::a_command_next("rm\ny\nyarn", &[Asks::Confirmation; 2], 2, Some(Because::AsksToConfirm))]
#[case::a_password("sudo\ny", &[Asks::Password], 1, Some(Because::AsksForPassword))]
#[case::an_editing_key("ls\na\x15b", &[Asks::Command], 1, Some(Because::Unquotable))]
fn a_block_stops_at(
    #[case] block: &str,
    #[case] waits: &[Asks],
    #[case] typed: usize,
    #[case] because: Option<Because>,
) {
    let mut world = World::terminal();
    let call = world.send("a", block);
    for &asks in waits.iter().chain([&Asks::Command]) {
        world.program_waits(asks);
        world.pass(1);
    }
    assert_eq!(world.lines().len(), typed);
    let last = block.lines().count();
    let note = because.map(|because| Notice::LinesNotSent { first: typed + 1, last, because });
    assert_eq!(world.reply(call).unwrap().notes, note.as_slice());
}

#[rstest]
#[case::is_kept_for_its_sender(false, &[2], &[1])]
#[case::unless_that_has_left(true, &[1, 2], &[])]
fn late_output(#[case] leaves: bool, #[case] theirs: &[u64], #[case] mine: &[u64]) {
    let mut world = World::terminal();
    let slow = world.send("a", "slow");
    world.pass(TIMEOUT_MS);
    world.confirm(slow);
    if leaves {
        world.hang_up(slow);
    }
    world.program_waits(Asks::Command);
    let other = world.send("b", "quick");
    world.program_waits(Asks::Command);
    world.pass(1);
    world.confirm(other);
    let read = world.read("a");
    assert_eq!((world.output(other).as_slice(), world.output(read).as_slice()), (theirs, mine));
}

#[test]
fn a_late_cells_result_is_kept_for_its_sender() {
    let mut world = World::kernel();
    let slow = world.cell("a", "slow");
    world.pass(TIMEOUT_MS);
    world.confirm(slow);
    let other = world.cell("b", "quick");
    world.kernel_answers();
    world.kernel_answers();
    world.confirm(other);
    let read = world.read("a");
    let cell = |call| world.reply(call).unwrap().state.kernel.as_ref().unwrap().cell;
    assert_eq!((cell(other), cell(read)), (Some(2), Some(1)));
}

#[test]
fn input_waits_for_a_cell_that_was_written_before_it() {
    let mut world = World::kernel();
    world.cell("a", "slow");
    world.cell("a", "input()");
    world.send("a", "name");
    world.kernel_answers();
    world.program_waits(Asks::Command);
    world.pass(1);
    assert_eq!(world.lines(), ["slow", "input()", "name"]);
}

#[test]
fn a_read_gets_what_was_undelivered_when_it_was_written() {
    let mut world = World::terminal();
    let send = world.send("a", "first");
    let read = world.write("a");
    world.program_waits(Asks::Command);
    world.pass(1);
    world.confirm(send);
    world.arrive(read, Ask::Read { wait_for: None, screen: false });
    world.pass(1);
    assert_eq!(world.output(read), [1]);
}

#[test]
fn only_a_call_that_takes_long_is_acknowledged() {
    let mut world = World::terminal();
    let first = world.send("a", "slow");
    world.pass(190);
    assert!(!world.calls[first].is_acknowledged);
    world.pass(20);
    let second = world.send("a", "next");
    assert!(world.calls[first].is_acknowledged && world.calls[second].is_acknowledged);
}

#[test]
fn a_pause_ends_the_calls_that_wait() {
    let mut world = World::terminal();
    let (running, queued) = (world.send("a", "slow"), world.send("a", "next"));
    world.ask("b", Ask::Pause);
    assert_eq!(world.reply(running).unwrap().state.status, Status::Paused);
    assert_eq!(world.refusal(queued), Some(&Notice::Paused));
}

/// It once got the idle kernel's state as well, which its client took for the next call's answer.
#[test]
fn a_pause_that_fails_is_answered_once() {
    let mut world = World::kernel();
    world.is_under_debugger = true;
    let pause = world.ask("a", Ask::Pause);
    assert!(matches!(world.refusal(pause), Some(Notice::RunsUnderDebugger { .. })));
}

#[rstest]
fn an_idle_kernel_that_needs_it_gets_a_moment_to_take_an_interrupt(
    #[values(false, true)] needs_it: bool,
) {
    let mut driver = KernelDriver::new(false);
    driver.hears_interrupts_late = needs_it;
    let mut world = World::kernel_with(driver);
    let interrupt = world.ask("a", Ask::Interrupt);
    world.pass(1);
    assert_eq!(world.reply(interrupt).is_none(), needs_it);
    world.pass(20);
    let reply = world.reply(interrupt).unwrap();
    assert_eq!((reply.state.status, reply.notes.len()), (Status::Idle, 0));
}
