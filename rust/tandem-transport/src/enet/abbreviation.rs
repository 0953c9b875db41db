//! A shorter form of a datagram's last command, where that is the kind that a room sends in every tick.
//!
//! An unsequenced command on the channel for unreliable packets keeps only its group. Its length is what
//! is left of the datagram. The first two bytes of a lone snapshot or reply are left out too.

use tandem_core::wire::Topic;

use super::header;

/// What such a command starts with: its number and flag, its channel, and no sequence number.
const UNSEQUENCED: [u8; 4] = [0x49, 1, 0, 0];
/// A number that ENet has no command for.
const SHORT: u8 = 0x0f;
const SHORT_TICK: u8 = 0x1f;
/// A batch of one marked, unreliable packet, and its topic.
const TICK: [u8; 2] = [1, Topic::Tick as u8];

pub(super) fn shorten<'a>(datagram: &'a [u8], out: &'a mut Vec<u8>) -> &'a [u8] {
    let Some(last) = header::commands(datagram).last().filter(|it| it.starts_with(&UNSEQUENCED))
    else {
        return datagram;
    };
    let (group, message) = (&last[4..6], &last[8..]);
    let (number, message) =
        message.strip_prefix(&TICK).map_or((SHORT, message), |it| (SHORT_TICK, it));
    out.clear();
    for part in [&datagram[..datagram.len() - last.len()], &[number], group, message] {
        out.extend_from_slice(part);
    }
    out
}

pub(super) fn expand<'a>(datagram: &'a [u8], out: &'a mut Vec<u8>) -> &'a [u8] {
    let end = header::length(datagram) + header::commands(datagram).map(<[u8]>::len).sum::<usize>();
    let Some((before, &[number @ (SHORT | SHORT_TICK), high, low, ref message @ ..])) =
        datagram.split_at_checked(end)
    else {
        return datagram;
    };
    let start = if number == SHORT_TICK { &TICK[..] } else { &[] };
    let length = ((start.len() + message.len()) as u16).to_be_bytes();
    out.clear();
    for part in [before, &UNSEQUENCED, &[high, low], &length, start, message] {
        out.extend_from_slice(part);
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_last_unsequenced_command_is_shortened_and_it_comes_back_whole() {
        let unsequenced =
            |message: &[u8]| [&UNSEQUENCED[..], &[3, 4, 0, message.len() as u8], message].concat();
        let (start, ping) = (vec![0x10, 2], vec![0x85, 0xff, 0, 1]);
        for (commands, saved) in [
            (unsequenced(&[1, 3, 9, 9]), 7),
            (unsequenced(&[]), 5),
            ([ping.clone(), unsequenced(&[0, 7])].concat(), 5),
            ([unsequenced(&[1, 3]), ping.clone()].concat(), 0),
            (Vec::new(), 0),
        ] {
            let datagram = [start.clone(), commands].concat();
            let short = shorten(&datagram, &mut Vec::new()).to_vec();
            assert_eq!(datagram.len() - short.len(), saved);
            assert_eq!(expand(&short, &mut Vec::new()), datagram);
        }
    }
}
