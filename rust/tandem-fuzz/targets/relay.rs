#![no_main]

use tandem_fuzz::target::relay::TARGET;

libfuzzer_sys::fuzz_target!(init: TARGET.save_seeds(), |data: &[u8]| TARGET.check(data));
