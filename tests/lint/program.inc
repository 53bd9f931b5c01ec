Lane g0 = INPUT(0, 0);
OUTPUT(0, 0, g0, g0, g0);
