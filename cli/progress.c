/* The progress bar: one line of standard error, which is drawn over and over and wiped at the end. */
#include "cli.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

static const double seconds_between_frames = 0.1;
enum { MAX_BAR = 40, TEXT_WIDTH = 44 };

static struct {
    bool wanted, shown;
    double start, last_frame;
} bar;

void start_progress(void) {
    bar.wanted = isatty(STDERR_FILENO);
    bar.start = bar.last_frame = now();
}

static int terminal_width(void) {
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) || !size.ws_col ? 80 : size.ws_col;
}

/* Without escape codes, so that any terminal shows it. */
static void draw_line(const char *text) {
    int width = terminal_width() - 1;
    width = width < MAX_BAR + TEXT_WIDTH ? width : MAX_BAR + TEXT_WIDTH;
    fprintf(stderr, "\r%-*.*s%s", width, width, text, *text ? "" : "\r");
    bar.shown = *text;
}

void show_progress(double fraction, int64_t samples) {
    double time = bar.wanted ? now() : 0;
    if (time - bar.last_frame < seconds_between_frames || fraction <= 0)
        return;
    bar.last_frame = time;
    int room = terminal_width() - TEXT_WIDTH, length = room < 0 ? 0 : room < MAX_BAR ? room : MAX_BAR;
    char cells[MAX_BAR + 1] = "", line[256];
    for (int i = 0; i < length; i++)
        cells[i] = i < (int)(fraction * length) ? '#' : '-';
    double rate = (double)samples / (time - bar.start) * 1e-6,
           left = (time - bar.start) * (1 - fraction) / fraction;
    int seconds = left < 359999 ? (int)(left + 0.5) : 359999;
    snprintf(line, sizeof line, "[%s] %3d%%  %.*f M samples/s  %d:%02d left", cells, (int)(fraction * 100),
             rate < 100, rate, seconds / 60, seconds % 60);
    draw_line(line);
}

void hide_progress(void) {
    if (bar.shown)
        draw_line("");
}
