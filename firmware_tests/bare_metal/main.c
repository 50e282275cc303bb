/* Runs the self-tests of two models, and exits with the number that failed. */
#include "humidity.h"
#include "pump_flow.h"
#include "semihosting.h"

static int report(const char *model, bool passed)
{
    semihosting_print(model);
    semihosting_print(passed ? ": self-test passed\n" : ": self-test FAILED\n");
    return passed ? 0 : 1;
}

int main(void)
{
    int failures = report("humidity", humidity_selftest());
    failures += report("pump_flow", pump_flow_selftest());
    return failures;
}
