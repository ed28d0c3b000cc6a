//! Which words of `replhold send` are text, and which are keys.
//!
//! `--keys` takes one value, so that the id or the text may follow it. clap therefore gives the
//! `enter` of `--keys tab enter` to a positional argument, and only its place tells that it is a key.

use clap::error::ErrorKind;
use clap::{ArgMatches, Args, Command, FromArgMatches};

use crate::terminal::keys;

/// What to type, and the keys to press after it.
pub struct Keystrokes {
    pub text: Option<String>,
    pub keys: Vec<String>,
}

/// The arguments as clap sees them.
#[derive(Args)]
struct Declared {
    /// A line or a block [default: standard input]
    #[arg(allow_hyphen_values = true)]
    input: Option<String>,
    #[arg(hide = true)]
    more: Vec<String>,
    /// Then press these keys, such as ctrl-c, or tab enter, or escape,q; implies --raw
    #[arg(long, value_delimiter = ',', conflicts_with = "Until")]
    keys: Vec<String>,
}

/// A value, and its place on the command line.
type Word = (usize, String);

impl FromArgMatches for Keystrokes {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut keys = words(matches, "keys");
        let (mut texts, mut following) = (Vec::new(), Vec::new());
        for (place, word) in [words(matches, "input"), words(matches, "more")].concat() {
            if keys.iter().chain(&following).any(|(before, _)| before + 1 == place) {
                following.push((place, word));
            } else {
                texts.push(word);
            }
        }
        if let [(_, word)] = &following[..]
            && texts.is_empty()
            && (!names_keys(word) || is_after_dashes(word))
        {
            texts.push(following.remove(0).1);
        }
        if let [_, extra, ..] = &texts[..] {
            let message = format!("unexpected argument '{extra}': put text with spaces in quotes");
            return Err(clap::Error::raw(ErrorKind::UnknownArgument, message));
        }

        keys.extend(following);
        keys.sort();
        let keys = keys.iter().flat_map(|(_, word)| word.split(',')).map(str::to_owned).collect();
        Ok(Self { text: texts.pop(), keys })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

impl Args for Keystrokes {
    fn augment_args(command: Command) -> Command {
        Declared::augment_args(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Declared::augment_args_for_update(command)
    }
}

fn words(matches: &ArgMatches, argument: &str) -> Vec<Word> {
    let places = matches.indices_of(argument).into_iter().flatten();
    let values = matches.get_many::<String>(argument).into_iter().flatten();
    places.zip(values.cloned()).collect()
}

/// A single character is a key too, but `--keys enter y` answers a question with y.
fn names_keys(word: &str) -> bool {
    let all_are_keys = word.split(',').all(|key| keys::encode(key, false).is_ok());
    all_are_keys && word.split(',').any(|key| key.chars().count() > 1)
}

/// clap gives `--` no place of its own.
fn is_after_dashes(word: &str) -> bool {
    std::env::args_os().skip_while(|argument| argument != "--").any(|argument| argument == word)
}
