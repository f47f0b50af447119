// Gregorian dates as days since 1970-01-01. Compiled rules carry a copy of this file.
#ifndef PV_BASE_CALENDAR_H
#define PV_BASE_CALENDAR_H

#include <stdbool.h>

// 0001-01-01 and 9999-12-31. The conversions hold only between them.
enum { PV_FIRST_DAY = -719162, PV_LAST_DAY = 2932896 };

// Moments are whole microseconds since that day began. Far from it a double holds fewer of them,
// so the last is a millisecond early, where it still falls in the year 9999.
#define PV_DAY 86400e6
#define PV_FIRST_MOMENT (PV_FIRST_DAY * PV_DAY)
#define PV_LAST_MOMENT ((PV_LAST_DAY + 1) * PV_DAY - 1024)

typedef struct pv_date {
    int year, month, day;
} pv_date;

static inline bool pv_date_is_valid(pv_date date) {
    if (date.year < 1 || date.year > 9999 || date.month < 1 || date.month > 12) return false;
    bool leap = date.year % 4 == 0 && (date.year % 100 != 0 || date.year % 400 == 0);
    int length = date.month == 2 ? 28 + leap : 30 + ((date.month + date.month / 8) & 1);
    return date.day >= 1 && date.day <= length;
}

// Years here begin on 1 March, which puts the leap day last.
static inline int pv_first_of_march(int year) {
    return 365 * year + year / 4 - year / 100 + year / 400 - 719468;
}

static inline int pv_date_to_days(pv_date date) {
    int months_since_march = (date.month + 9) % 12;
    int year = date.year - (date.month < 3);
    return pv_first_of_march(year) + (153 * months_since_march + 2) / 5 + date.day - 1;
}

static inline pv_date pv_date_from_days(int days) {
    int year = (int)((days + 719468) / 365.2425) + 1;
    while (pv_first_of_march(year) > days) year--;
    int into_year = days - pv_first_of_march(year);
    int months_since_march = (5 * into_year + 2) / 153;
    int month = (months_since_march + 2) % 12 + 1;
    return (pv_date){year + (month < 3), month, into_year - (153 * months_since_march + 2) / 5 + 1};
}

#endif
