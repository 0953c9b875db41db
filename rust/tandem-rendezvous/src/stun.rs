//! Pads STUN requests, whose answers would otherwise be the larger.

/// The relay's answer to a request without credentials is never larger than this.
pub const STUN_REQUEST_BYTES: usize = 128;

const HEADER_BYTES: usize = 20;
const ATTRIBUTE_HEADER_BYTES: usize = 4;
const CLASS_BITS: u16 = 0xc110;
const SOFTWARE: u16 = 0x8022;
/// `MESSAGE-INTEGRITY`, its SHA-256 form and `FINGERPRINT`, which cover the message's length.
const SEALS: [u16; 3] = [0x0008, 0x001c, 0x8028];

/// Lengthens a short STUN request with a blank `SOFTWARE` attribute, which any server ignores.
///
/// Anything else is left as it is, also a request with credentials (which is long enough) or with
/// a fingerprint. So every datagram for a STUN or TURN server can pass through here.
pub fn pad_stun(datagram: &mut Vec<u8>) {
    if datagram.len() >= STUN_REQUEST_BYTES || is_open_request(datagram) != Some(true) {
        return;
    }
    let blanks = STUN_REQUEST_BYTES - datagram.len() - ATTRIBUTE_HEADER_BYTES;
    datagram.extend(SOFTWARE.to_be_bytes());
    datagram.extend((blanks as u16).to_be_bytes());
    datagram.resize(STUN_REQUEST_BYTES, b' ');
    datagram[2..4].copy_from_slice(&((STUN_REQUEST_BYTES - HEADER_BYTES) as u16).to_be_bytes());
}

fn is_open_request(datagram: &[u8]) -> Option<bool> {
    let short = |at: usize| Some(u16::from_be_bytes(*datagram.get(at..)?.first_chunk()?));
    let mut at = HEADER_BYTES;
    while at < datagram.len() {
        if SEALS.contains(&short(at)?) {
            return Some(false);
        }
        at += ATTRIBUTE_HEADER_BYTES + usize::from(short(at + 2)?).next_multiple_of(4);
    }
    Some(at == datagram.len() && short(0)? & CLASS_BITS == 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn message(kind: u16, attributes: &[u8]) -> Vec<u8> {
        let length = (attributes.len() as u16).to_be_bytes();
        [&kind.to_be_bytes()[..], &length, &[0x21, 0x12, 0xa4, 0x42], &[7; 12], attributes].concat()
    }

    #[test]
    fn a_bare_request_gains_one_attribute() {
        let mut request = message(1, &[]);
        pad_stun(&mut request);
        assert_eq!(request, message(1, &[&[0x80, 0x22, 0, 104][..], &[b' '; 104]].concat()));
    }

    #[test]
    fn anything_else_is_left_alone() {
        let fingerprinted = message(1, &[0x80, 0x28, 0, 4, 1, 2, 3, 4]);
        let (indication, channel_data) = (message(0x16, &[]), message(0x4000, &[]));
        for datagram in [fingerprinted, indication, channel_data, message(1, &[0; 3]), vec![]] {
            let mut padded = datagram.clone();
            pad_stun(&mut padded);
            assert_eq!(padded, datagram);
        }
    }
}
