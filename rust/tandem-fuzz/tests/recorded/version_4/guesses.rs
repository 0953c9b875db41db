//! The guesses of protocol 4. `past` is a field's `near`, `far` and `anchor`, the times are `age`, `gap`
//! and `span`, and `first` is a quaternion's first lane.

type Past<'a> = [&'a [i32]; 3];
type Parts = [f32; 4];

fn way(near: &[i32], other: &[i32]) -> Vec<i64> {
    near.iter().zip(other).map(|(near, other)| near.wrapping_sub(*other).into()).collect()
}

fn dot(a: Parts, b: Parts) -> f32 {
    (a[0] * b[0] + a[1] * b[1]) + (a[2] * b[2] + a[3] * b[3])
}

/// The three states, with the sign of the newest.
fn parts(past: Past) -> [Parts; 3] {
    let all = past.map(|lanes| {
        let [a, b, c] = [1, 2, 3].map(|lane| lanes[lane] as f32);
        let mut parts = [(4_194_304.0 - (a * a + b * b + c * c)).max(0.0).sqrt(), a, b, c];
        parts.rotate_right(lanes[0] as usize & 3);
        parts
    });
    all.map(|parts| if dot(parts, all[0]) < 0.0 { parts.map(|part| -part) } else { parts })
}

fn arc(from: Parts, to: Parts, beyond: f32) -> Parts {
    let way = [0, 1, 2, 3].map(|part| to[part] - from[part]);
    let chord = dot(way, way) / 4_194_304.0;
    let sine = |t: f32| {
        let x = (t * t * (chord * (1.0 + chord / 12.0))).min(6.0);
        t * (1.0 - x / 6.0 * (1.0 - x / 20.0 * (1.0 - x / 42.0)))
    };
    [0, 1, 2, 3].map(|part| (sine(1.0 + beyond) * to[part] - sine(beyond) * from[part]) / sine(1.0))
}

fn lanes(mut parts: Parts, first: i32) -> Vec<i64> {
    parts.rotate_left(first as usize & 3);
    let signed = parts.map(|part| if parts[0] < 0.0 { -part } else { part });
    signed.map(|part| (part + 0.5f32.copysign(part)) as i64).into()
}

pub fn steady(past: Past, [age, gap, span]: [i64; 3], first: Option<i32>) -> Option<Vec<i64>> {
    let [near, far, anchor] = past;
    let ways = way(near, far).into_iter().zip(way(near, anchor));
    let miss = ways.clone().map(|(short, long)| (short * span - long * gap).abs()).max()?;
    match first {
        _ if span == 0 => None,
        None => (miss <= span).then(|| {
            let reach = 4096 * (2 * age + gap) / (2 * span - gap);
            let ahead =
                ways.map(|(short, long)| ((2 * long - short) * reach - 4096 * short + 4096) >> 13);
            near.iter().zip(ahead).map(|(&near, ahead)| i64::from(near) + ahead).collect()
        }),
        Some(_) if near[0] == far[0] && near[0] == anchor[0] && miss > 8 * span => None,
        Some(first) => {
            let ([near, far, anchor], [age, gap, span]) =
                (parts(past), [age, gap, span].map(|it| it as f32));
            let (between, middle) =
                (arc(anchor, near, -gap / span), [0, 1, 2, 3].map(|it| (near[it] + far[it]) / 2.0));
            (0..4)
                .all(|part| (between[part] - far[part]).abs() <= 1.5)
                .then(|| lanes(arc(anchor, middle, (2.0 * age + gap) / (2.0 * span - gap)), first))
        }
    }
}

pub fn recent(
    past @ [near, far, _]: Past,
    [age, gap, _]: [i64; 3],
    first: Option<i32>,
) -> Vec<i64> {
    let reach = if gap == 0 { 0 } else { 256 * age / gap };
    let ahead: Vec<_> = way(near, far).iter().map(|way| (way * reach + 128) >> 8).collect();
    let is_far =
        |first| first != near[0] || first != far[0] || ahead.iter().any(|it| it.abs() >= 96);
    match first.filter(|&first| gap > 0 && is_far(first)) {
        Some(first) => lanes(arc(parts(past)[1], parts(past)[0], age as f32 / gap as f32), first),
        None => near.iter().zip(ahead).map(|(&near, ahead)| i64::from(near) + ahead).collect(),
    }
}
