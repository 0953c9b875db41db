//! Lists the code and the template of each reason, for the lobby's translation template.

use tandem_core::session::Detail;

fn main() {
    for (code, template) in Detail::TEMPLATES {
        println!("{code} {template}");
    }
}
