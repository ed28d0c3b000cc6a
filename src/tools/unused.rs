//! Names the arguments that a call's action has no use for. The call goes ahead without them.

use std::fmt::Debug;

use super::call::{
    Call, ControlAction, KernelState, PlaybookAction, PlaybookCall, SessionControl, StateAction,
};

/// An argument's name, whether it was given, and the actions that use it.
type Argument<'a, Action> = (&'static str, bool, &'a [Action]);

pub fn note(call: &Call) -> Option<String> {
    match call {
        Call::KernelState(state) => of_state(state),
        Call::SessionControl(SessionControl { action, columns, rows, .. }) => {
            let resize = &[ControlAction::Resize];
            words(
                *action,
                &[("columns", columns.is_some(), resize), ("rows", rows.is_some(), resize)],
            )
        }
        Call::Playbook(playbook) => of_playbook(playbook),
        Call::ShellExec(_)
        | Call::ShellSend(_)
        | Call::ShellSendRaw(_)
        | Call::SessionRead(_)
        | Call::SessionList(_)
        | Call::KernelExec(_) => None,
    }
}

fn of_state(call: &KernelState) -> Option<String> {
    use StateAction::{Checkpoint, Delete, Export, Fork, Import, Replay, Restart, Restore, Vars};
    words(
        call.action,
        &[
            ("name", call.name.is_some(), &[Vars, Checkpoint, Restore, Delete, Fork]),
            ("path", call.path.is_some(), &[Import, Export]),
            ("variables", call.variables.is_some(), &[Restore, Export]),
            ("skip_failed", call.skip_failed, &[Export]),
            ("from_cell", call.from_cell.is_some(), &[Import]),
            ("confirm", call.confirm, &[Import, Export, Replay]),
            ("python", call.interpreter.python.is_some(), &[Restore, Fork, Import, Restart]),
        ],
    )
}

fn of_playbook(call: &PlaybookCall) -> Option<String> {
    use PlaybookAction::{Delete, Get, History, List, Put, Rollback};
    words(
        call.action,
        &[
            ("name", call.name.is_some(), &[Get, Put, Delete, History, Rollback]),
            ("kind", call.kind.is_some(), &[List, Put]),
            ("text", call.text.is_some(), &[Put]),
            ("check", call.check.is_some(), &[Put]),
            ("version", call.version.is_some(), &[Get, Put, Delete, Rollback]),
        ],
    )
}

fn words<Action: PartialEq + Debug>(
    action: Action,
    arguments: &[Argument<Action>],
) -> Option<String> {
    let unused =
        arguments.iter().filter(|(_, is_given, users)| *is_given && !users.contains(&action));
    let names: Vec<&str> = unused.map(|(name, ..)| *name).collect();
    let action = format!("{action:?}").to_lowercase();
    (!names.is_empty()).then(|| format!("{action} does not use {}", names.join(", ")))
}
