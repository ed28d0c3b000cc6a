"""What a stop's remark and `replhold.debug` must agree on.

`replhold.debug` has this package too, through a link, so it imports nothing else of ours.
"""
