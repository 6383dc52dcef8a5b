//! The keys of a footer that change what a file's dates and timestamps mean.

use arrow_array::cast::AsArray;
use arrow_array::types::{Date32Type, Int64Type};
use arrow_array::{Array, ArrayRef};
use arrow_schema::{ArrowError, DataType, TimeUnit};
use jiff::tz::TimeZone;
use parquet::basic::Type;
use parquet::file::metadata::FileMetaData;

use crate::calendar::{self, Calendar, NANOS_PER_DAY};
use crate::error::{Error, Result};
use crate::write::Forms;

const HIVE_IS_PROLEPTIC: &str = "writer.date.proleptic";
/// Hive's INT96 is in UTC, and its readers show it in this zone.
const HIVE_ZONE: &str = "writer.time.zone";
const SPARK_VERSION: &str = "org.apache.spark.version";
const SPARK_HYBRID: &str = "org.apache.spark.legacyDateTime";
const SPARK_HYBRID_INT96: &str = "org.apache.spark.legacyINT96";
/// The zone in which Spark changed calendars.
const SPARK_ZONE: &str = "org.apache.spark.timeZone";

/// January 1, 1900. Before it, Java's old classes and the time zone database disagree on offsets.
const FIRST_DAY_OF_AGREED_ZONES: i64 = -25_567;

/// Without them Hive 4 takes old days as Julian, and Spark 3 refuses them. Spark believes the
/// calendar only of a file that names a version of Spark, and 3.1 is the first that has all its keys.
pub(crate) fn keys_to_write(forms: Forms) -> &'static [(&'static str, &'static str)] {
    match forms {
        Forms::Current => &[(HIVE_IS_PROLEPTIC, "true"), (SPARK_VERSION, "3.1.0")],
        Forms::Legacy => &[
            (HIVE_IS_PROLEPTIC, "false"),
            (HIVE_ZONE, "UTC"),
            (SPARK_VERSION, "3.1.0"),
            (SPARK_HYBRID, ""),
            (SPARK_HYBRID_INT96, ""),
            (SPARK_ZONE, "UTC"),
        ],
    }
}

/// How a file's writer counted time.
pub(crate) struct Clock {
    dates: Calendar,
    timestamps: Calendar,
    int96: Calendar,
    /// The zone whose wall clock the INT96 values stand for, if it is not UTC.
    int96_zone: Option<TimeZone>,
    /// Whether its old timestamps went through a zone other than UTC, or one that it does not name.
    has_doubtful_offsets: bool,
}

impl Clock {
    /// `None` if the values mean what the format says.
    pub fn of(footer: &FileMetaData) -> Result<Option<Self>> {
        let get = |key: &str| {
            let pair = footer.key_value_metadata()?.iter().find(|pair| pair.key == key)?;
            Some(pair.value.as_deref().unwrap_or_default())
        };
        let is_utc = |zone: &str| ["UTC", "Etc/UTC", "GMT", "Etc/GMT", "Z"].contains(&zone);
        let calendar =
            |is_hybrid: bool| if is_hybrid { Calendar::Hybrid } else { Calendar::Gregorian };
        // Spark compares its versions as text too.
        let is_spark_before = |version| get(SPARK_VERSION).is_some_and(|own| own < version);
        let is_old_spark = is_spark_before("3.0.0") || get(SPARK_HYBRID).is_some();
        let has_old_spark_int96 = is_spark_before("3.1.0") || get(SPARK_HYBRID_INT96).is_some();
        let is_hive = get(HIVE_ZONE).is_some();

        let int96_zone = match get(HIVE_ZONE) {
            Some(name) if !is_utc(name) => Some(zone(name)?),
            _ => None,
        };
        let is_spark_zone_doubtful =
            (is_old_spark || has_old_spark_int96) && !get(SPARK_ZONE).is_some_and(is_utc);
        let clock = Self {
            dates: calendar(is_old_spark || get(HIVE_IS_PROLEPTIC) == Some("false")),
            timestamps: calendar(is_old_spark),
            int96: calendar(has_old_spark_int96 || is_hive),
            has_doubtful_offsets: int96_zone.is_some() || is_spark_zone_doubtful,
            int96_zone,
        };
        let is_plain = [clock.dates, clock.timestamps, clock.int96] == [Calendar::Gregorian; 3];
        Ok((!is_plain).then_some(clock))
    }

    /// A leaf column with the dates and times that its writer was given.
    pub fn restore(&self, leaf: &ArrayRef, stored_as: Type) -> Result<ArrayRef, ArrowError> {
        match leaf.data_type() {
            DataType::Dictionary(..) => {
                let dictionary = leaf.as_any_dictionary();
                Ok(dictionary.with_values(self.restore(dictionary.values(), stored_as)?))
            }
            DataType::Date32 | DataType::Date64 if self.dates == Calendar::Hybrid => {
                let days = arrow_cast::cast(leaf, &DataType::Date32)?;
                let restore = |day: i32| gregorian_day(day.into()).map(|day| day as i32);
                let restored =
                    days.as_primitive::<Date32Type>().try_unary::<_, Date32Type, _>(restore)?;
                arrow_cast::cast(&restored, leaf.data_type())
            }
            DataType::Timestamp(unit, own_zone) => {
                let is_int96 = stored_as == Type::INT96;
                if (if is_int96 { self.int96 } else { self.timestamps }) == Calendar::Gregorian {
                    return Ok(leaf.clone());
                }
                let shown_in =
                    if is_int96 && own_zone.is_none() { self.int96_zone.as_ref() } else { None };
                let restore = |time| self.restore_time(time, *unit, shown_in);
                let counts = arrow_cast::cast(leaf, &DataType::Int64)?;
                let restored =
                    counts.as_primitive::<Int64Type>().try_unary::<_, Int64Type, _>(restore)?;
                arrow_cast::cast(&restored, leaf.data_type())
            }
            _ => Ok(leaf.clone()),
        }
    }

    /// The Gregorian time on the clocks of `shown_in`, of a time in the hybrid calendar and UTC.
    fn restore_time(
        &self,
        time: i64,
        unit: TimeUnit,
        shown_in: Option<&TimeZone>,
    ) -> Result<i64, ArrowError> {
        let per_day = NANOS_PER_DAY / calendar::nanos_in(unit);
        let per_second = per_day / 86_400;
        let day = time.div_euclid(per_day);
        if self.has_doubtful_offsets && day < FIRST_DAY_OF_AGREED_ZONES {
            let cause = "a timestamp is from before 1900, and was written through a time zone in the legacy calendar, so its value cannot be known";
            return Err(ArrowError::CastError(cause.to_owned()));
        }
        let days = gregorian_day(day)? - day;
        let seconds = shown_in.map_or(0, |zone| offset_at(zone, time.div_euclid(per_second)));
        let restored = time.checked_add(days * per_day + seconds * per_second);
        restored.ok_or_else(|| ArrowError::CastError("a timestamp is out of range".to_owned()))
    }
}

fn gregorian_day(hybrid: i64) -> Result<i64, ArrowError> {
    let cause = "a date is a February 29 that only the Julian calendar of its writer has";
    calendar::from_hybrid(hybrid).ok_or_else(|| ArrowError::CastError(cause.to_owned()))
}

fn zone(name: &str) -> Result<TimeZone> {
    let offset = name.trim_start_matches("GMT").trim_start_matches("UTC");
    let fixed = || jiff::fmt::temporal::DateTimeParser::new().parse_time_zone(offset);
    TimeZone::get(name).or_else(|_| fixed()).map_err(|_| {
        Error::Unsupported(format!("its footer has the time zone {name:?}, which is not known"))
    })
}

/// In seconds. Rules repeat every 400 years, so one past the library's last year takes an earlier one's.
fn offset_at(zone: &TimeZone, second: i64) -> i64 {
    const SECONDS_PER_400_YEARS: i64 = 146_097 * 86_400;
    let cycles = ((second - jiff::Timestamp::MAX.as_second()).max(0) + SECONDS_PER_400_YEARS - 1)
        / SECONDS_PER_400_YEARS;
    let instant = jiff::Timestamp::from_second(second - cycles * SECONDS_PER_400_YEARS);
    instant.map_or(0, |instant| zone.to_offset(instant).seconds().into())
}
