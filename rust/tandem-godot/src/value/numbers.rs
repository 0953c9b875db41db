//! Variants that are up to four numbers, which can be quantised and interpolated one by one.

use godot::prelude::*;

#[derive(Clone, Copy, Debug)]
pub struct Numbers {
    kind: VariantType,
    values: [f64; 4],
    len: usize,
}

impl Numbers {
    pub fn of(value: &Variant) -> Option<Self> {
        fn pad<T: Into<f64> + Copy>(kind: VariantType, parts: &[T]) -> Numbers {
            let values =
                std::array::from_fn(|index| parts.get(index).map_or(0.0, |&part| part.into()));
            Numbers { kind, values, len: parts.len() }
        }
        let kind = value.get_type();
        Some(match kind {
            VariantType::INT => pad(kind, &[value.to::<i64>() as f64]),
            VariantType::FLOAT => pad(kind, &[value.to::<f64>()]),
            VariantType::VECTOR2 => pad(kind, &value.to::<Vector2>().to_array()),
            VariantType::VECTOR3 => pad(kind, &value.to::<Vector3>().to_array()),
            VariantType::VECTOR4 => pad(kind, &value.to::<Vector4>().to_array()),
            VariantType::VECTOR2I => pad(kind, &value.to::<Vector2i>().to_array()),
            VariantType::VECTOR3I => pad(kind, &value.to::<Vector3i>().to_array()),
            VariantType::VECTOR4I => pad(kind, &value.to::<Vector4i>().to_array()),
            VariantType::QUATERNION => {
                let Quaternion { x, y, z, w } = value.to();
                pad(kind, &[x, y, z, w])
            }
            VariantType::COLOR => {
                let Color { r, g, b, a } = value.to();
                pad(kind, &[r, g, b, a])
            }
            _ => return None,
        })
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn as_slice(&self) -> &[f64] {
        &self.values[..self.len]
    }

    pub fn is_integer(&self) -> bool {
        matches!(
            self.kind,
            VariantType::INT
                | VariantType::VECTOR2I
                | VariantType::VECTOR3I
                | VariantType::VECTOR4I
        )
    }

    /// The same type with each number replaced; `change` gets its index and its value.
    pub fn map(mut self, mut change: impl FnMut(usize, f64) -> f64) -> Self {
        self.values
            .iter_mut()
            .take(self.len)
            .enumerate()
            .for_each(|(index, value)| *value = change(index, *value));
        self
    }

    /// Integers are rounded.
    pub fn to_variant(self) -> Variant {
        let [x, y, z, w] = self.values.map(|value| value as f32);
        let whole = |index: usize| self.values[index].round() as i32;
        match self.kind {
            VariantType::INT => (self.values[0].round() as i64).to_variant(),
            VariantType::VECTOR2 => Vector2::new(x, y).to_variant(),
            VariantType::VECTOR3 => Vector3::new(x, y, z).to_variant(),
            VariantType::VECTOR4 => Vector4::new(x, y, z, w).to_variant(),
            VariantType::VECTOR2I => Vector2i::new(whole(0), whole(1)).to_variant(),
            VariantType::VECTOR3I => Vector3i::new(whole(0), whole(1), whole(2)).to_variant(),
            VariantType::VECTOR4I => {
                Vector4i::new(whole(0), whole(1), whole(2), whole(3)).to_variant()
            }
            VariantType::QUATERNION => {
                let [x, y, z, w] =
                    glam::Vec4::new(x, y, z, w).normalize_or(glam::Vec4::W).to_array();
                Quaternion::new(x, y, z, w).to_variant()
            }
            VariantType::COLOR => Color::from_rgba(x, y, z, w).to_variant(),
            _ => self.values[0].to_variant(),
        }
    }
}
