//! A square picture, written as a PNG.

use std::io::Write;

pub type Colour = [u8; 3];

pub const NIGHT: Colour = [6, 10, 28];

pub struct Picture {
    side: usize,
    pixels_per_unit: f64,
    pixels: Vec<Colour>,
}

impl Picture {
    /// `side` pixels show `extent` units, with `y` running down.
    pub fn new(side: usize, extent: f64, ground: Colour) -> Self {
        Self { side, pixels_per_unit: side as f64 / extent, pixels: vec![ground; side * side] }
    }

    /// Paints a square of `width` units, and at least one pixel.
    pub fn square(&mut self, centre: [f64; 2], width: f64, colour: Colour) {
        let [xs, ys] = centre.map(|at| {
            let [from, to] = [at - width / 2.0, at + width / 2.0]
                .map(|edge| (edge * self.pixels_per_unit).round() as usize);
            from..to.max(from + 1).min(self.side)
        });
        for y in ys {
            xs.clone().for_each(|x| self.pixels[y * self.side + x] = colour);
        }
    }

    pub fn write(&self, output: impl Write) -> Result<(), png::EncodingError> {
        let mut encoder = png::Encoder::new(output, self.side as u32, self.side as u32);
        encoder.set_color(png::ColorType::Rgb);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(self.pixels.as_flattened())?;
        writer.finish()
    }
}

/// A hue for each direction of a unit vector.
pub fn heading_colour([x, y]: [f64; 2]) -> Colour {
    [(1.0, 0.0), (-0.5, 0.87), (-0.5, -0.87)].map(|(a, b)| (150.0 + 105.0 * (a * x + b * y)) as u8)
}
