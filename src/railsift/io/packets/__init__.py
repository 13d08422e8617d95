"""From the columns of files to one stream of packets: units, a common time base, and joins."""
