//! Whether an entry is confined. Installing again never confines it less, unless the user says so.

use super::flags::{ALLOW_NETWORK, Flags, NO_SANDBOX, SANDBOX};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Confinement {
    /// The user has declined it.
    Declined,
    Offline,
    Online,
}

/// All that has a say, from the weightiest. Each is absent if it says nothing.
#[derive(Debug, Clone, Copy)]
pub struct Voices {
    pub command_line: Option<Confinement>,
    /// The entry that is replaced or overridden.
    pub earlier: Option<Confinement>,
    /// What corresponds to the host's own sandbox.
    pub host: Option<Confinement>,
    /// The earlier entry came with a project, so it may be anybody's.
    pub is_earlier_foreign: bool,
}

impl Voices {
    pub fn decide(self) -> Option<Confinement> {
        let may_loosen = !self.is_earlier_foreign || self.host.is_none();
        let earlier = self.earlier.filter(|it| may_loosen || *it == Confinement::Offline);
        self.command_line.or(earlier).or(self.host)
    }
}

impl Confinement {
    pub fn with_network(allows_network: bool) -> Self {
        if allows_network { Self::Online } else { Self::Offline }
    }

    pub fn is_on(self) -> bool {
        self != Self::Declined
    }

    /// What the words of a command line say of it.
    pub(super) fn in_words(words: &[String]) -> Option<Self> {
        let has = |flag| words.iter().any(|word| word == flag);
        if has(SANDBOX) {
            return Some(Self::with_network(has(ALLOW_NETWORK)));
        }
        has(NO_SANDBOX).then_some(Self::Declined)
    }

    /// Leaves flags that say it already in their order.
    pub(super) fn put_in(self, flags: &mut Flags) {
        let wanted: &[&str] = match self {
            Self::Declined => &[NO_SANDBOX],
            Self::Offline => &[SANDBOX],
            Self::Online => &[SANDBOX, ALLOW_NETWORK],
        };
        for flag in [SANDBOX, ALLOW_NETWORK, NO_SANDBOX] {
            if wanted.contains(&flag) { flags.add(flag) } else { flags.remove(flag) }
        }
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::Confinement::{Declined, Offline, Online};
    use super::*;

    #[rstest]
    #[case::nobody_asks(None, None, None, false, None)]
    #[case::as_the_host(None, None, Some(Online), false, Some(Online))]
    #[case::a_sandbox_stays(None, Some(Offline), None, false, Some(Offline))]
    #[case::and_stays_offline(None, Some(Offline), Some(Online), false, Some(Offline))]
    #[case::a_refusal_stays(None, Some(Declined), Some(Offline), false, Some(Declined))]
    #[case::the_user_lifts_it(Some(Declined), Some(Offline), Some(Offline), false, Some(Declined))]
    #[case::a_project_cannot_decline(None, Some(Declined), Some(Offline), true, Some(Offline))]
    #[case::nor_go_online(None, Some(Online), Some(Offline), true, Some(Offline))]
    #[case::but_can_tighten(None, Some(Offline), Some(Online), true, Some(Offline))]
    fn the_weightiest_voice_decides(
        #[case] command_line: Option<Confinement>,
        #[case] earlier: Option<Confinement>,
        #[case] host: Option<Confinement>,
        #[case] is_earlier_foreign: bool,
        #[case] expected: Option<Confinement>,
    ) {
        assert_eq!(Voices { command_line, earlier, host, is_earlier_foreign }.decide(), expected);
    }
}
