//! A frame is a big-endian `u32` length, then that many bytes of JSON.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result};
use crate::{limits, refuse};

const PREFIX: usize = 4;

pub fn encode(message: &impl Serialize) -> Result<Vec<u8>> {
    let mut frame = vec![0; PREFIX];
    serde_json::to_writer(&mut frame, message)
        .map_err(|error| Error::Refused(format!("The message cannot be sent: {error}.")))?;
    let length = checked(frame.len() - PREFIX)?;
    frame[..PREFIX].copy_from_slice(&(length as u32).to_be_bytes());
    Ok(frame)
}

/// Removes the first frame from `received`, if all of it has arrived.
pub fn take<T: DeserializeOwned>(received: &mut Vec<u8>) -> Result<Option<T>> {
    let Some(prefix) = received.first_chunk() else { return Ok(None) };
    let end = PREFIX + checked(u32::from_be_bytes(*prefix) as usize)?;
    let Some(json) = received.get(PREFIX..end) else { return Ok(None) };
    let message = serde_json::from_slice(json);
    // Splitting, unlike draining, gives back the memory of a large frame.
    *received = received.split_off(end);
    message.map_err(|error| Error::Refused(format!("Malformed frame: {error}."))).map(Some)
}

fn checked(length: usize) -> Result<usize> {
    if length > limits::FRAME_BYTES {
        refuse!("Malformed frame: {length} bytes is over the limit of {}.", limits::FRAME_BYTES);
    }
    Ok(length)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::protocol::Op;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded(200))]

        #[test]
        fn frames_survive_any_split(inputs: Vec<String>, size in 1..50usize) {
            let sent: Vec<Op> = inputs.into_iter().map(|input| Op::Send { input, terms: Default::default() }).collect();
            let wire: Vec<u8> = sent.iter().flat_map(|op| encode(op).unwrap()).collect();
            let mut buffer = Vec::new();
            let mut received = Vec::new();
            for piece in wire.chunks(size) {
                buffer.extend(piece);
                received.extend(std::iter::from_fn(|| take::<Op>(&mut buffer).unwrap()));
            }
            prop_assert_eq!(received, sent);
        }
    }
}
