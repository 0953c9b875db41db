//! The search in a build without the feature `search`.

use std::io;
use std::net::IpAddr;
use std::time::Duration;

use crate::{Advert, FoundRoom, MissingFeature, SearchOptions};

const MISSING: MissingFeature = MissingFeature("search");

pub enum Beacon {}

impl Beacon {
    pub fn bind(_options: &SearchOptions, _room_ip: Option<IpAddr>) -> io::Result<Self> {
        Err(MISSING.into())
    }

    pub fn id(&self) -> u64 {
        match *self {}
    }

    pub fn poll(&mut self, _now: Duration, _advert: impl Fn() -> Advert) {
        match *self {}
    }
}

pub enum Search {}

impl Search {
    pub fn begin(_options: SearchOptions) -> io::Result<Self> {
        Err(MISSING.into())
    }

    pub fn rooms(&self) -> Vec<FoundRoom> {
        match *self {}
    }

    pub fn take_changed(&self) -> bool {
        match *self {}
    }
}
