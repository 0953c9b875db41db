//! One input as many packets. A separator lies between them, and not a length before each, so that
//! a mutation can grow, shrink or move one without spoiling the rest.

const SEPARATOR: [u8; 3] = [0xf5, 0x5f, 0xf5];

/// A first byte that says what to do, and the bytes to do it with.
pub type Step<'a> = (u8, &'a [u8]);

/// The first byte, which picks what the target sets up, and the steps.
pub fn read(input: &[u8]) -> (u8, Vec<Step<'_>>) {
    let Some((&setup, mut rest)) = input.split_first() else { return (0, Vec::new()) };
    let mut steps = Vec::new();
    while !rest.is_empty() {
        let end = rest.array_windows().position(|window| *window == SEPARATOR);
        let step = &rest[..end.unwrap_or(rest.len())];
        steps.extend(step.split_first().map(|(&action, bytes)| (action, bytes)));
        rest = rest.get(step.len() + SEPARATOR.len()..).unwrap_or_default();
    }
    (setup, steps)
}

pub fn write(setup: u8, steps: impl IntoIterator<Item = (u8, impl AsRef<[u8]>)>) -> Vec<u8> {
    let mut input = vec![setup];
    for (action, bytes) in steps {
        input.extend([&[action], bytes.as_ref(), &SEPARATOR].concat());
    }
    input
}
