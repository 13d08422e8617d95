"""The ratio of lateral to vertical wheel force, Y/Q, which tells the risk of flange climb."""
