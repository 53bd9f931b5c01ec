/* vastpix ops and devices */
#include "cli.h"

#include <stdio.h>

static void print_step(size_t index, bool in_detail) {
    const vastpix_step_info *step = vastpix_step(index);
    const vastpix_param_info *param;
    printf("%s\n    %s\n", step->name, step->help);
    for (size_t i = 0; (param = vastpix_step_param(index, i)); i++) {
        printf("    %s=%s", param->name, param->values);
        if (param->default_value)
            printf(" (default %s)", param->default_value);
        printf("%s\n", param->required ? " (required)" : "");
        if (in_detail)
            printf("        %s\n", param->help);
    }
    if (step->further_keys)
        printf("    KEY=VALUE: %s\n", step->further_keys);
    printf("    example: vastpix run in.png out.npy %s\n\n", step->example);
}

int ops_command(int count, char **arguments) {
    vastpix_error error;
    size_t index = 0;
    if (count > 1)
        return usage_error("ops takes at most one step");
    if (count && vastpix_step_find(arguments[0], &index, &error))
        return report(&error);
    do
        print_step(index, count);
    while (!count && vastpix_step(++index));
    puts("Every step also takes name=NAME, to name its result, and source=NAME, to read an earlier one or "
         "an input.");
    return EXIT_DONE;
}

static void print_list(const char *title, const char *(*item)(size_t index)) {
    printf("%s:", title);
    for (size_t i = 0; item(i); i++)
        printf("%s %s", i ? "," : "", item(i));
    putchar('\n');
}

int devices_command(int count, char **arguments) {
    if (count)
        return usage_error("devices takes no arguments, but got '%s'", arguments[0]);
    vastpix_device_info device;
    for (size_t i = 0; vastpix_device(i, &device); i++)
        printf("%-7s %s%s\n", device.name, device.usable ? "" : "unavailable: ", device.description);
    putchar('\n');
    print_list("instruction sets (VASTPIX_ISA)", vastpix_isa);
    print_list("file formats", vastpix_format);
    for (size_t i = 0; vastpix_format_library(i, &device); i++)
        printf("%s: %s%s\n", device.name, device.usable ? "" : "unavailable: ", device.description);
    return EXIT_DONE;
}
