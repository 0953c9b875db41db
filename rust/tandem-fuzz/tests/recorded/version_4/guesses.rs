//! The guesses of protocol 4. `past` is a field's `near`, `far` and `old`, without a quaternion's first
//! lane. The times are `age`, `gap` and `span`.

pub type Past = [Vec<i32>; 3];

fn way(near: &[i32], other: &[i32]) -> Vec<f32> {
    near.iter().zip(other).map(|(near, other)| near.wrapping_sub(*other) as f32).collect()
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

/// A quaternion's lanes, by another first lane.
pub fn recast(lanes: &[i32], first: i32) -> Vec<i32> {
    let smaller = way(&lanes[1..], &[0; 3]);
    let largest = ((4_194_304.0 - dot(&smaller, &smaller)).max(0.0).sqrt() + 0.5) as i32;
    let mut parts = [largest, lanes[1], lanes[2], lanes[3]];
    parts.rotate_right(lanes[0] as usize & 3);
    parts.rotate_left(first as usize & 3);
    parts[1..].iter().map(|part| if parts[0] < 0 { -part } else { *part }).collect()
}

fn along(near: &[i32], back: &[f32], way: &[f32], t: f32, is_turn: bool) -> Vec<i64> {
    let lanes = |each: &dyn Fn(usize) -> f32| (0..near.len()).map(each).collect::<Vec<_>>();
    let mut ahead = lanes(&|lane| way[lane] * t - back[lane]);
    if is_turn && way.iter().any(|way| (way * (1.0 + t)).abs() >= 32.0) {
        let point = lanes(&|lane| near[lane] as f32 - back[lane]);
        let middle = lanes(&|lane| point[lane] - way[lane] / 2.0);
        let largest = (4_194_304.0 - dot(&middle, &middle)).max(262_144.0);
        let speed = dot(way, way) + dot(&middle, way) * dot(&middle, way) / largest;
        let pull = speed * (t * (1.0 + t)) / 8_388_608.0;
        ahead = lanes(&|lane| ahead[lane] - (point[lane] + way[lane] * ((t - 1.0) / 3.0)) * pull);
    }
    let steps = ahead.iter().map(|it| it.clamp(-4_194_304.0, 4_194_304.0).round_ties_even() as i64);
    near.iter().zip(steps).map(|(&near, steps)| i64::from(near) + steps).collect()
}

pub fn steady([near, far, old]: &Past, times: [i64; 3], is_turn: bool) -> Option<Vec<i64>> {
    let ([age, gap, span], short, long) =
        (times.map(|it| it as f32), way(near, far), way(near, old));
    let slack = if is_turn { 1.5 * span + dot(&long, &long) * gap / 4096.0 } else { span };
    let both = || short.iter().zip(&long);
    let back: Vec<_> = short.iter().map(|short| short / 2.0).collect();
    let way: Vec<_> = both().map(|(short, long)| long - short / 2.0).collect();
    (span > 0.0 && both().all(|(short, long)| (short * span - long * gap).abs() <= slack))
        .then(|| along(near, &back, &way, (age + gap / 2.0) / (span - gap / 2.0), is_turn))
}

pub fn recent([near, far, _]: &Past, [age, gap, _]: [i64; 3], is_turn: bool) -> Vec<i64> {
    let reach = if gap == 0 { 0.0 } else { age as f32 / gap as f32 };
    along(near, &[0.0; 4], &way(near, far), reach, is_turn)
}
